# The program runs before the guest has any library, so it is static, and has no sanitizer.
add_executable(qedsim_guest)
qedsim_sources(qedsim_guest ${CMAKE_CURRENT_SOURCE_DIR})
qedsim_warnings(qedsim_guest)
target_include_directories(qedsim_guest PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(qedsim_guest PROPERTIES UNITY_BUILD_BATCH_SIZE 0
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(qedsim_guest PRIVATE -fno-sanitize=all)
target_link_options(qedsim_guest PRIVATE -fno-sanitize=all -static LINKER:--gc-sections,--strip-all)
