# qedsim_add_simulator(PROGRAM [SOURCE...]) makes a program with all of qedsim's commands. Kinds of
# workload, fault actions and congestion algorithms in the sources register themselves.
function(qedsim_add_simulator program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE qedsim::main)
  # A driver's shared object finds ecore and the harness in the program, which must therefore hold
  # every function of both, used or not, and export them. `exit` is the guard's.
  set_target_properties(${program} PROPERTIES LINK_LIBRARY_OVERRIDE
                        "WHOLE_ARCHIVE,qedsim_ecore,qedsim_harness,qedsim::ecore,qedsim::harness")
  foreach(symbols "ecore_*" "qedsim_*" exit)
    target_link_options(${program} PRIVATE "LINKER:--export-dynamic-symbol=${symbols}")
  endforeach()
endfunction()
