psgd_module(report USES psgd_storage nlohmann_json::nlohmann_json HIDES Boost::headers)
