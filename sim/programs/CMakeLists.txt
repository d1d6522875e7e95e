qedsim_library(programs USES qedsim::host)

# The preloaded library becomes a string literal, so that the program needs no data folder.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(preload)
  add_custom_command(OUTPUT preload_image.inc DEPENDS qedsim_preload embed.cmake
                     COMMAND ${CMAKE_COMMAND} -DINPUT=$<TARGET_FILE:qedsim_preload>
                             -DOUTPUT=preload_image.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  target_sources(qedsim_programs PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/preload_image.inc)
  set_source_files_properties(preload_image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                              INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
endif()
