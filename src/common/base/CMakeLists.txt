psgd_module(base USES fmt::fmt Threads::Threads)
