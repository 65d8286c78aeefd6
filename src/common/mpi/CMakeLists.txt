psgd_module(mpi USES psgd_protocol HIDES MPI::MPI_CXX)
