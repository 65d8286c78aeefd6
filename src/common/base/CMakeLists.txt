psgd_module(base USES fmt::fmt external::random123 Threads::Threads)
