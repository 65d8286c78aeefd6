#include <pybind11/stl.h>

#include "cluster.hpp"
#include "record.hpp"
#include "run.hpp"

namespace psgd {
namespace {

/// For each key, whether it takes an array.
std::map<std::string, bool> declared_keys() {
  std::map<std::string, bool> keys;
  for (const Option& option : Catalog::standard().schema().options)
    keys[std::string(option.key)] |= option.takes(form::file);
  return keys;
}

void define_failure(py::module_& module) {
  static const py::handle type = PyErr_NewException("psgd._core.Failure", nullptr, nullptr);
  module.attr("Failure") = type;
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 sets this signature
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      PyErr_SetObject(type.ptr(),
                      py::make_tuple(error.what(), error.code == ExitCode::bad_input).ptr());
    }
  });
}

}  // namespace
}  // namespace psgd

PYBIND11_MODULE(_core, module) {
  module.attr("version") = PSGD_VERSION;
  module.attr("not_separable") = psgd::Functions::not_separable;
  module.def("declared_keys", psgd::declared_keys);
  psgd::define_failure(module);
  psgd::define_numbers(module);
  psgd::define_record(module);
  psgd::define_run(module);
  psgd::define_cluster(module);
}
