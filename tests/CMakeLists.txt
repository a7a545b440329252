find_package(Catch2 REQUIRED)
include(Catch)

# Optimizing the tests would double their build time, and gain nothing.
add_compile_options(-O0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# GCC forgets a precompiled header's pragmas, and Catch2 silences this warning with one.
add_compile_options(-Wno-parentheses)
cufarm_precompiled(cufarm_test_headers support/precompiled.hpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

cufarm_library(cufarm_test_support FOLDERS support PUBLIC cufarm_server cufarm_worker Catch2::Catch2)
target_compile_definitions(cufarm_test_support PRIVATE
  CUFARM_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CUFARM_BINARY="${PROJECT_BINARY_DIR}/bin/cufarm")

set(limits TIMEOUT 900 SKIP_REGULAR_EXPRESSION "needs-conda:")
set(with_long_tests build cases farm faults first_runs fixes forge inference projects sharing smoke targets)
list(TRANSFORM with_long_tests APPEND _tests OUTPUT_VARIABLE long_programs)
add_custom_target(long_tests DEPENDS ${long_programs})

# cufarm_suite(NAME lib...): the program NAME_tests, from the folder NAME. CTest labels its tests NAME.
# Those with the tags [.][long] get the label `long` in its place.
function(cufarm_suite name)
  add_executable(${name}_tests)
  cufarm_sources(${name}_tests ${name})
  target_link_libraries(${name}_tests PRIVATE cufarm_test_support ${ARGN})
  cufarm_use_precompiled(${name}_tests)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: " PROPERTIES LABELS ${name} ${limits})
  if(name IN_LIST with_long_tests)
    catch_discover_tests(${name}_tests TEST_SPEC "[long]" TEST_PREFIX "long: " PROPERTIES LABELS long ${limits})
  endif()
endfunction()

# Node.js runs the suite `browser`, against the binary.
add_custom_target(browser_tests DEPENDS cufarm)
add_test(NAME "browser: the dashboard in Chromium" COMMAND npm test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties("browser: the dashboard in Chromium" PROPERTIES
  LABELS browser TIMEOUT 1500 COST 1000 ENVIRONMENT CUFARM_BINARY=${PROJECT_BINARY_DIR}/bin/cufarm)

add_custom_target(ci_tests DEPENDS cufarm)
add_test(NAME "ci: the action and the GitLab template" COMMAND node --test --test-reporter=spec tests/ci/jobs.test.js
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties("ci: the action and the GitLab template" PROPERTIES
  LABELS ci TIMEOUT 1500 COST 900 ENVIRONMENT CUFARM_BINARY=${PROJECT_BINARY_DIR}/bin/cufarm)

cufarm_suite(unit)

cufarm_suite(os)

cufarm_suite(source LibArchive::LibArchive)
target_sources(source_tests PRIVATE ../cli/base.cpp)

cufarm_suite(build)

cufarm_suite(sharing)

cufarm_suite(targets)

cufarm_suite(kernels)

cufarm_suite(clang)

find_package(yaml-cpp REQUIRED)
cufarm_suite(server ${YAML_CPP_LIBRARIES})

cufarm_suite(view cufarm_view)

cufarm_suite(farm)

cufarm_suite(projects)

cufarm_suite(pytorch)

cufarm_suite(diagnosis)

# cufarm_folder_tests(SUITE TAG LABEL): the test with that tag runs once for each folder of the suite, so that CTest can
# run them side by side.
function(cufarm_folder_tests suite tag label)
  file(GLOB expectations CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${suite} ${suite}/*/expected.json)
  foreach(expectation IN LISTS expectations)
    cmake_path(GET expectation PARENT_PATH name)
    # Thrust and CUB take many times as long to compile, and the long suite has every folder.
    file(GLOB sources ${suite}/${name}/*.cu)
    file(STRINGS ${suite}/${expectation} slow REGEX "\"slow\": true")
    foreach(source IN LISTS sources)
      file(STRINGS ${source} lines REGEX "#include <(thrust|cub)/")
      list(APPEND slow ${lines})
    endforeach()
    if(slow AND NOT label STREQUAL long)
      continue()
    endif()
    add_test(NAME "${label}: ${name}" COMMAND ${suite}_tests "[${tag}]" --section ${name})
    set_tests_properties("${label}: ${name}" PROPERTIES LABELS ${label} ${limits})
  endforeach()
endfunction()

cufarm_suite(cases)
cufarm_folder_tests(cases each-folder cases)
cufarm_folder_tests(cases each-folder-long long)

cufarm_suite(first_runs)
cufarm_folder_tests(first_runs each-folder first_runs)
cufarm_folder_tests(first_runs each-folder-long long)

cufarm_suite(fixes)
cufarm_folder_tests(fixes each-folder fixes)
cufarm_folder_tests(fixes each-folder-long long)

cufarm_suite(inference)

add_library(fake_driver SHARED smoke/fake_driver/libcuda.cpp)
target_link_libraries(fake_driver PRIVATE cufarm_settings -fno-sanitize=all)
target_compile_options(fake_driver PRIVATE -fno-sanitize=all)
cufarm_suite(smoke)
cufarm_suite(slurm)
cufarm_suite(threads)
foreach(tests smoke_tests slurm_tests threads_tests)
  target_compile_definitions(${tests} PRIVATE CUFARM_FAKE_DRIVER="$<TARGET_FILE:fake_driver>")
  add_dependencies(${tests} fake_driver)
endforeach()

cufarm_suite(gpu)

add_library(fault_injector MODULE faults/injector/injector.cpp)
target_link_libraries(fault_injector PRIVATE cufarm_settings ${CMAKE_DL_LIBS})
cufarm_suite(faults)
target_sources(faults_tests PRIVATE forge/gated_project.cpp forge/mock_forge.cpp)
set_source_files_properties(faults/service.cpp PROPERTIES
  COMPILE_DEFINITIONS CUFARM_INJECTOR="$<TARGET_FILE:fault_injector>")
add_dependencies(faults_tests fault_injector)

# cufarm_shell_tests(NAME): each *_test.sh of the folder NAME is a test of that suite.
function(cufarm_shell_tests name)
  file(GLOB scripts CONFIGURE_DEPENDS ${name}/*_test.sh)
  foreach(script IN LISTS scripts)
    cmake_path(GET script STEM stem)
    add_test(NAME "${name}: ${stem}" COMMAND ${script})
    set_tests_properties("${name}: ${stem}" PROPERTIES
      LABELS ${name} TIMEOUT 1800 ENVIRONMENT CUFARM_BUILD=${PROJECT_BINARY_DIR})
  endforeach()
endfunction()

cufarm_suite(install)
cufarm_shell_tests(install)

add_custom_target(deploy_tests DEPENDS cufarm)
cufarm_shell_tests(deploy)

cufarm_suite(forge)
