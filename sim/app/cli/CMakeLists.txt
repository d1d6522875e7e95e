# This is an object library, so that the linker takes our `main` and not SystemC's.
qedsim_library(main OBJECT USES qedsim::run 
               PRIVATE qedsim::batch qedsim::mpi $<BUILD_INTERFACE:CLI11::CLI11>)
# CLI11 makes main.cpp slow to compile, so a change to a command should not rebuild it.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

qedsim_add_simulator(qedsim)
add_custom_command(TARGET qedsim POST_BUILD WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
                   COMMAND qedsim manual man > qedsim.1
                   COMMAND qedsim manual bash > qedsim.bash)
