cufarm_library(cufarm_server
  FOLDERS . api base cluster fix forge gate http kernels scheduler store upkeep
  PUBLIC cufarm_proto
  PRIVATE PkgConfig::RE2 spdlog::spdlog SQLite::SQLite3)

file(GLOB migrations CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/migrations/*.sql)
cufarm_embed(cufarm_server migrations BASE ${PROJECT_SOURCE_DIR}/migrations FILES ${migrations})

cufarm_embed(cufarm_server openapi BASE ${PROJECT_SOURCE_DIR}/proto FILES ${PROJECT_SOURCE_DIR}/proto/openapi.yaml)

file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
list(FILTER pages INCLUDE REGEX "\\.(html|js|css|svg|png|ico)$")
cufarm_embed(cufarm_server web BASE ${PROJECT_SOURCE_DIR}/web FILES ${pages})
