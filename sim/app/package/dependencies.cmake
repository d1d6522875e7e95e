# The dependencies of qedsim's libraries. Both the build and the installed package read this file.
find_package(PkgConfig REQUIRED)
pkg_check_modules(SystemC REQUIRED IMPORTED_TARGET systemc>=2.3.4)
pkg_check_modules(Isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(Icu REQUIRED IMPORTED_TARGET icu-i18n icu-uc)
pkg_check_modules(Dw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(Yaml REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(OpenMpi REQUIRED IMPORTED_TARGET ompi-c)
find_package(cereal REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)

# Debian builds SystemC as C++17, and SystemC checks at link time that its users declare the same.
target_compile_definitions(PkgConfig::SystemC INTERFACE SC_CPLUSPLUS=201703L
                                                        SC_INCLUDE_DYNAMIC_PROCESSES)
