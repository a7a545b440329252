#include "common/os/compression.hpp"

#include <openssl/evp.h>
#include <zlib.h>

#include <vector>

#include "common/error.hpp"
#include "common/os/crypto.hpp"

namespace cufarm::os {

std::string compress_text(std::string_view text) {
  auto size = ::compressBound(text.size());
  std::string packed(size, '\0');
  if (::compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
                 text.size()) != Z_OK)
    throw FarmFault("there is no memory to compress a text");
  return base64(std::string_view(packed).substr(0, size));
}

std::string expand_text(std::string_view compressed, std::size_t most_bytes) {
  std::vector<unsigned char> packed(compressed.size() + 1);
  const int length = EVP_DecodeBlock(packed.data(), reinterpret_cast<const unsigned char*>(compressed.data()),
                                     static_cast<int>(compressed.size()));
  for (std::size_t room = 8 * packed.size(); length > 0; room *= 4) {
    std::string text(std::min(room, most_bytes), '\0');
    uLongf size = text.size();
    const int result =
        ::uncompress(reinterpret_cast<Bytef*>(text.data()), &size, packed.data(), static_cast<uLong>(length));
    if (result == Z_OK) return text.erase(size);
    if (result != Z_BUF_ERROR || room >= most_bytes) break;
  }
  throw BadInput("a compressed text is damaged, or too large");
}

}  // namespace cufarm::os
