psgd_module(protocol USES psgd_problem Boost::serialization)
