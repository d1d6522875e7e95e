qedsim_library(output
  FOLDERS recorders decode
  USES qedsim::platform qedsim::transport qedsim::wire_rules qedsim::ranks
  PRIVATE spdlog::spdlog ${PCAP_LIBRARY} qedsim_fst)

# GTKWave's writer of FST, whose sources come with Verilator. They are not held to our lint or to
# our sanitizers.
pkg_get_variable(verilator_include verilator includedir)
find_path(FST_SOURCE_DIR fstapi.c HINTS ${verilator_include}/gtkwave REQUIRED)
add_library(qedsim_fst STATIC ${FST_SOURCE_DIR}/fstapi.c ${FST_SOURCE_DIR}/fastlz.c
            ${FST_SOURCE_DIR}/lz4.c)
target_compile_definitions(qedsim_fst PRIVATE "FST_CONFIG_INCLUDE=\"fst_config.h\"")
target_compile_options(qedsim_fst PRIVATE -w -fno-sanitize=all)
target_include_directories(qedsim_fst SYSTEM PUBLIC $<BUILD_INTERFACE:${FST_SOURCE_DIR}>)
target_link_libraries(qedsim_fst PRIVATE ZLIB::ZLIB)
set_target_properties(qedsim_fst PROPERTIES EXPORT_NAME fst UNITY_BUILD OFF C_EXTENSIONS ON
                      EXPORT_COMPILE_COMMANDS OFF)
set_property(GLOBAL APPEND PROPERTY QEDSIM_LIBRARIES qedsim_fst)
