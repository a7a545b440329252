#pragma once

#include <boost/describe/class.hpp>

namespace cufarm {

/// Two numbers agree when they are within either.
struct Tolerance {
  double relative = 1e-5;  ///< to the larger of them
  double absolute = 0;
};
BOOST_DESCRIBE_STRUCT(Tolerance, (), (relative, absolute))

}  // namespace cufarm
