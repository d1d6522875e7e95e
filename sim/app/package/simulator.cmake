# qedsim_add_simulator(PROGRAM [SOURCE...]) builds a program with all of qedsim's commands. Any
# workload kinds, fault actions and congestion algorithms in the sources register themselves.
function(qedsim_add_simulator program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE qedsim::main)
  # A driver's shared object resolves ecore's and the harness's symbols against the program, which
  # must therefore contain and export all their functions, used or not. `exit` is exported because
  # the harness replaces it, so that a driver which calls it does not end the process.
  set_target_properties(${program} PROPERTIES LINK_LIBRARY_OVERRIDE
                        "WHOLE_ARCHIVE,qedsim_ecore,qedsim_harness,qedsim::ecore,qedsim::harness")
  foreach(symbols "ecore_*" "qedsim_*" exit)
    target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=${symbols}")
  endforeach()
endfunction()
