cmake_minimum_required(VERSION 3.25)
project(qedsim VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A cycle-level model of a RoCE and iWARP NIC")

option(QEDSIM_TESTS "Build the tests" OFF)
option(QEDSIM_BENCH "Build the ns-3 program that speed is measured against" OFF)
option(QEDSIM_SANITIZE "Build with ASan and UBSan" OFF)
option(QEDSIM_FUZZ "Build the libFuzzer program in place of the tests; needs clang" OFF)
option(QEDSIM_WERROR "Treat warnings in the sources as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(sim/app/package/dependencies.cmake)
include(sim/app/package/simulator.cmake)
find_library(PCAP_LIBRARY pcap REQUIRED)
find_package(CLI11 REQUIRED)

if(QEDSIM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# UBSan's checks of each pointer make GCC take half as long again, and ASan stops any access that a
# bad pointer leads to. The fuzzers, which clang builds, keep them.
if(QEDSIM_SANITIZE AND NOT QEDSIM_FUZZ)
  add_compile_options(-fno-sanitize=null,alignment,vptr,object-size,pointer-overflow)
endif()

if(QEDSIM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Most of a compile goes on library headers, so files are compiled several at a time. Names in
# anonymous namespaces must therefore differ within a folder.
set(CMAKE_UNITY_BUILD ON)
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Gives a target the sources of a folder.
function(qedsim_sources target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.c)
  target_sources(${target} PRIVATE ${sources})
endfunction()

# Gives a target the warnings that all sources are held to.
function(qedsim_warnings target)
  # Tokens are built with designated initialisers that leave defaulted members out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion
                         -Wno-missing-field-initializers $<$<BOOL:${QEDSIM_WERROR}>:-Werror>)
  # GCC 12 reports impossible overlaps inside std::string (GCC bug 105329), and reads of empty
  # std::optionals that never happen (80635).
  target_compile_options(${target} PRIVATE
                         "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
endfunction()

# Makes the sources of the current folder, and of its FOLDERS, the library qedsim::NAME. It is static
# unless OBJECT or INTERFACE follows the name.
function(qedsim_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "FOLDERS;USES;PRIVATE")
  set(target qedsim_${name})
  if(ARG_UNPARSED_ARGUMENTS STREQUAL INTERFACE)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${ARG_USES})
  else()
    set(type ${ARG_UNPARSED_ARGUMENTS} STATIC)
    list(GET type 0 type)
    add_library(${target} ${type})
    qedsim_sources(${target} ${CMAKE_CURRENT_SOURCE_DIR})
    foreach(folder IN LISTS ARG_FOLDERS)
      qedsim_sources(${target} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    endforeach()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/qedsim>)
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_link_libraries(${target} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
    qedsim_warnings(${target})
  endif()
  add_library(qedsim::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY QEDSIM_LIBRARIES ${target})
endfunction()

# Compiles text files into a library, so that the program needs no data folder. The file INCLUDE
# gets an entry {"NAME", "TEXT"} for each file that the patterns match. PART says what its name is,
# as for get_filename_component.
function(qedsim_embed library include part)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(entries "")
  foreach(file IN LISTS files)
    get_filename_component(name ${file} ${part})
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  file(CONFIGURE OUTPUT ${include} CONTENT "@entries@" @ONLY)
  target_include_directories(qedsim_${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Compiles the file that a target builds into a library. NAME.cpp includes it, as a string literal,
# from NAME.inc.
function(qedsim_embed_binary library target name)
  set(script ${PROJECT_SOURCE_DIR}/sim/programs/embed.cmake)
  add_custom_command(OUTPUT ${name}.inc DEPENDS ${target} ${script}
                     COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:${target}> -DOUTPUT=${name}.inc
                             -P ${script})
  target_sources(qedsim_${library} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
  set_source_files_properties(${name}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_subdirectory(hal)
add_subdirectory(model)
add_subdirectory(firmware)
add_subdirectory(rtl)
add_subdirectory(sim)
add_subdirectory(sim/app/package)

# Every packet crosses these, in many small calls from one to the other. Their objects also hold
# plain code, for the programs that are linked without this.
if(PROJECT_IS_TOP_LEVEL AND CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  foreach(name base wire hsi kernel transport nic host fabric checkers)
    target_compile_options(qedsim_${name} PRIVATE -O3 -flto -ffat-lto-objects)
    # GCC would copy and clear tokens with `rep movs` and `rep stos`, which are slow to start.
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
      target_compile_options(qedsim_${name} PRIVATE -mstringop-strategy=libcall)
    endif()
  endforeach()
  target_link_options(qedsim PRIVATE -flto=auto)
  # For the tests, which follow: optimising each of them again would take minutes.
  add_link_options(-fno-lto)
endif()

if(QEDSIM_FUZZ)
  add_subdirectory(testbench/fuzz)
elseif(QEDSIM_TESTS OR QEDSIM_BENCH)
  enable_testing()
  add_subdirectory(testbench)
endif()
