qedsim_library(linux USES qedsim::programs)
qedsim_embed(linux kernel_config.inc NAME kernel.config)

# The guest's init becomes a string literal, so that the program needs no data folder.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(guest)
  qedsim_embed_binary(linux qedsim_guest guest_image)
endif()
