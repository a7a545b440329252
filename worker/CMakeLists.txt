# The shim starts once for each compile. Linked statically, that takes well under a millisecond.
add_executable(cufarm_shim tracer/recorder.cpp)
cufarm_sources(cufarm_shim nvcc nvcc/shim)
find_library(CUFARM_STATIC_CRYPTO libcrypto.a REQUIRED)
target_link_libraries(cufarm_shim PRIVATE cufarm_settings ${CUFARM_STATIC_CRYPTO} Threads::Threads)
target_link_options(cufarm_shim PRIVATE -static -s -Wl,--gc-sections)
set_target_properties(cufarm_shim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB tracer_sources CONFIGURE_DEPENDS tracer/*.cpp)
add_library(cufarm_tracer MODULE ${tracer_sources})
target_link_libraries(cufarm_tracer PRIVATE cufarm_settings ${CMAKE_DL_LIBS})
target_compile_options(cufarm_tracer PRIVATE -fno-exceptions -fno-threadsafe-statics -fvisibility-inlines-hidden)
target_link_options(cufarm_tracer PRIVATE -s -static-libstdc++ -static-libgcc -Wl,--as-needed,--exclude-libs=ALL,--gc-sections)

# Only this program loads the GPU driver, so it can't be static as the shim is.
add_executable(cufarm_probe smoke/probe/main.cpp)
target_link_libraries(cufarm_probe PRIVATE cufarm_settings ${CMAKE_DL_LIBS})
target_link_options(cufarm_probe PRIVATE -s)
set_target_properties(cufarm_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# These run inside a build, under its limits, where a sanitizer's runtime can't start.
foreach(program cufarm_shim cufarm_tracer cufarm_probe)
  target_compile_options(${program} PRIVATE -fno-sanitize=all)
  target_link_options(${program} PRIVATE -fno-sanitize=all)
endforeach()

cufarm_library(cufarm_worker
  FOLDERS agent build cache compilers coverage diagnose infer install kernels nvcc sandbox share smoke toolkit workspace
  PUBLIC cufarm_proto
  PRIVATE LibArchive::LibArchive PkgConfig::RE2 PkgConfig::SECCOMP spdlog::spdlog)
cufarm_embed(cufarm_worker shim BASE ${CMAKE_CURRENT_BINARY_DIR}
  FILES ${CMAKE_CURRENT_BINARY_DIR}/cufarm_shim ${CMAKE_CURRENT_BINARY_DIR}/libcufarm_tracer.so)
cufarm_embed(cufarm_worker probe BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${CMAKE_CURRENT_BINARY_DIR}/cufarm_probe)
file(GLOB kernels CONFIGURE_DEPENDS smoke/kernels/*)
cufarm_embed(cufarm_worker kernels BASE ${CMAKE_CURRENT_SOURCE_DIR}/smoke/kernels FILES ${kernels})
