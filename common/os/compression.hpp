#pragma once

#include <string>
#include <string_view>

namespace cufarm::os {

/// zlib's format in Base64, which JSON can carry.
std::string compress_text(std::string_view text);

/// Throws BadInput for anything else, and for a text of more than `most_bytes`.
std::string expand_text(std::string_view compressed, std::size_t most_bytes);

}  // namespace cufarm::os
