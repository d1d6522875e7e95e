if(QEDSIM_BENCH)
  add_executable(ns3_pair bench/ns3_pair.cpp)
  # The baseline is defined with these flags, whatever the simulator is built with.
  set_target_properties(ns3_pair PROPERTIES CXX_STANDARD 17)
  target_compile_options(ns3_pair PRIVATE -O2 -UNDEBUG)
  target_link_libraries(ns3_pair PRIVATE ns3-point-to-point ns3-internet ns3-network ns3-core)
endif()

if(NOT QEDSIM_TESTS)
  return()
endif()

# The tests build the examples against an installed qedsim. This is for clang-tidy.
add_library(examples OBJECT EXCLUDE_FROM_ALL ../docs/examples/workload/lookup.cpp
            ../docs/examples/platform/platform.cpp ../docs/examples/algorithm/delay.cpp)
target_link_libraries(examples PRIVATE qedsim::run)

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# All presets share the twins that the tests build.
set(twin_cache QEDSIM_CACHE=${PROJECT_SOURCE_DIR}/build/twins)

# Makes the folder NAME a test program. ctest runs each test in a process of its own, since SystemC
# elaborates only once.
function(qedsim_tests name)
  add_executable(${name}_tests)
  qedsim_sources(${name}_tests ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock)
  # Compiling is what takes the time.
  target_compile_options(${name}_tests PRIVATE -O0)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
                       PROPERTIES ENVIRONMENT ${twin_cache})
endfunction()

add_library(systemc_test_main OBJECT systemc_main.cpp)
target_include_directories(systemc_test_main PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(systemc_test_main PUBLIC GTest::gtest PkgConfig::SystemC)

qedsim_tests(unit qedsim::transport qedsim::nfs qedsim::smc qedsim::output rapidcheck
             GTest::gtest_main)
target_compile_definitions(unit_tests
                           PRIVATE QEDSIM_LINUX_CAPTURES="${PROJECT_SOURCE_DIR}/traces/linux")
qedsim_tests(block qedsim::nic systemc_test_main)
qedsim_tests(rtl qedsim::seat systemc_test_main)
qedsim_tests(driver qedsim::run systemc_test_main)
# The same cases of queue behaviour run on both transports.
add_library(queue_cases OBJECT)
qedsim_sources(queue_cases ${CMAKE_CURRENT_SOURCE_DIR}/queues)
target_link_libraries(queue_cases PRIVATE qedsim::run GTest::gmock)
target_compile_options(queue_cases PRIVATE -O0)
qedsim_tests(roce queue_cases qedsim::run systemc_test_main)
target_compile_definitions(roce_tests PRIVATE QEDSIM_ROOT="${PROJECT_SOURCE_DIR}")
qedsim_tests(iwarp queue_cases qedsim::run systemc_test_main)
qedsim_tests(random qedsim::run systemc_test_main)
target_compile_definitions(random_tests PRIVATE QEDSIM_ROOT="${PROJECT_SOURCE_DIR}")
add_subdirectory(fuzz)

# Debian's Python packages belong to its own interpreter, which need not be first on the PATH.
find_program(QEDSIM_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB_RECURSE system_tests CONFIGURE_DEPENDS system/test_*.py)
file(GLOB linux_tests CONFIGURE_DEPENDS system/linux/test_*.py)
list(REMOVE_ITEM system_tests ${linux_tests})
set(environment QEDSIM=$<TARGET_FILE:qedsim> QEDSIM_BUILD=${PROJECT_BINARY_DIR})
if(QEDSIM_SANITIZE)
  list(APPEND environment QEDSIM_SANITIZED=1)
  # Nobody installs this build, and other projects could not link its libraries.
  list(FILTER system_tests EXCLUDE REGEX test_package)
endif()
# These need the packages of the group `slow`.
if(DEFINED ENV{QEDSIM_SLOW})
  file(GLOB_RECURSE slow_tests CONFIGURE_DEPENDS system/slow_*.py)
endif()
foreach(file IN LISTS system_tests slow_tests)
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ "" name system.${name})
  add_test(NAME ${name} COMMAND ${QEDSIM_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment};${twin_cache}")
endforeach()
# These boot the kernel of `qedsim linux build`, and so keep the user's own cache.
if(DEFINED ENV{QEDSIM_LINUX})
  foreach(file IN LISTS linux_tests)
    get_filename_component(name ${file} NAME_WE)
    string(REPLACE test_ "" name linux.${name})
    add_test(NAME ${name} COMMAND ${QEDSIM_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS linux)
  endforeach()
endif()
if(DEFINED ENV{QEDSIM_SLOW} AND TEST system.package)
  # It builds the whole project twice, on every core and with no compiler cache.
  set_tests_properties(system.package PROPERTIES RUN_SERIAL TRUE TIMEOUT 2400)
endif()
if(TEST system.slow_newest_verilator)
  # It downloads Verilator, and builds each twin of the quick tests again.
  set_tests_properties(system.slow_newest_verilator PROPERTIES TIMEOUT 2400)
endif()
