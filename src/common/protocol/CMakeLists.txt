psgd_module(protocol USES psgd_problem HIDES Boost::serialization)
