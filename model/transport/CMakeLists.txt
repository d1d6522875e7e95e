qedsim_library(transport FOLDERS algorithms selective tcp USES qedsim::hsi qedsim::wire)
# Nothing refers to a congestion algorithm's file. In one object with the rest, it is linked anyway.
set_target_properties(qedsim_transport PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
