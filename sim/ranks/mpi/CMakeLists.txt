# Debian has several MPIs, and `mpirun` may be another's.
find_program(QEDSIM_MPIRUN NAMES mpirun.openmpi mpirun REQUIRED DOC "Open MPI's launcher")

qedsim_library(mpi USES qedsim::ranks PRIVATE PkgConfig::OpenMpi)
target_compile_definitions(qedsim_mpi PRIVATE OMPI_SKIP_MPICXX QEDSIM_MPIRUN="${QEDSIM_MPIRUN}")
