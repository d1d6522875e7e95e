qedsim_library(run USES qedsim::scenario qedsim::checkers qedsim::output nlohmann_json::nlohmann_json
               PRIVATE qedsim::report)
target_compile_definitions(qedsim_run PUBLIC QEDSIM_VERSION="${PROJECT_VERSION}")
