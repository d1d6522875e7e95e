qedsim_library(ranks USES qedsim::base cereal::cereal nlohmann_json::nlohmann_json)
add_subdirectory(mpi)
