find_library(UNISTRING_LIBRARY unistring REQUIRED)

cufarm_library(cufarm_common
  FOLDERS . bisect build_systems config coverage diagnosis diagnosis/rules diagnosis/tables edit fix flags gate kernels matrix report smoke status
  PUBLIC Boost::headers fmt::fmt
  PRIVATE Boost::json PkgConfig::RE2 pugixml::pugixml tomlplusplus::tomlplusplus ${UNISTRING_LIBRARY})

cufarm_library(cufarm_os
  FOLDERS binaries inspect os source
  PUBLIC cufarm_common Threads::Threads
  PRIVATE CURL::libcurl LibArchive::LibArchive OpenSSL::Crypto PkgConfig::LZ4 PkgConfig::RE2 PkgConfig::ZSTD ZLIB::ZLIB)
