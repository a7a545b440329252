#pragma once

#include <string>
#include <string_view>

#include "common/matrix/plan.hpp"

namespace cufarm {

/// One of several shares of a matrix, which separate machines build.
struct MatrixPart {
  int number = 1;
  int count = 1;

  /// Takes "2/3". Throws BadInput.
  static MatrixPart parse(std::string_view spelling);
};

/// Leaves the plan the jobs of this part. The other builds stay in it as `cancelled`, so no part passes alone.
void keep_part(Plan& plan, MatrixPart part);

/// Leaves the plan this cell alone, with no smoke tests.
void keep_cell(Plan& plan, const std::string& key);

}  // namespace cufarm
