#include "functions.hpp"

#include <pybind11/stl.h>

#include <unistd.h>

#include <cstring>

namespace psgd {
namespace {

template <class Action>
auto in_python(Caller& caller, const Action& action) {
  if (caller.is_interrupted) throw Error(ExitCode::stopped_early, "the run was interrupted");
  const py::gil_scoped_acquire lock;
  try {
    return action();
  } catch (py::error_already_set& exception) {
    throw caller.failure(exception);
  }
}

/// Calls a `Rows` of psgd._model.
class PythonRows final : public FunctionRows {
 public:
  PythonRows(const py::object& rows, Caller& caller)
      : caller_(caller), held_(std::make_unique<Held>(rows)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): the lock throws only before the module is loaded
  ~PythonRows() override {
    const py::gil_scoped_acquire lock;
    held_.reset();
  }

  Precision forward(std::span<const double> x, std::span<double> out) override {
    return in_python(caller_, [&] {
      const py::object values = held_->forward(held_->x.fresh(x));
      if (take_if_plain(values, out)) return Precision::f64;
      const py::tuple conformed = held_->rows.attr("conformed")(values);
      take(conformed[0], out);
      return conformed[1].cast<bool>() ? Precision::f32 : Precision::f64;
    });
  }
  void jacobian(std::span<const double> x, std::span<double> out) override {
    in_python(caller_, [&] { take(held_->rows.attr("jacobian")(held_->x.fresh(x)), out); });
  }
  void adjoint(std::span<const double> x, std::span<const double> w,
               std::span<double> out) override {
    in_python(caller_, [&] {
      take(held_->rows.attr("adjoint")(held_->x.fresh(x), held_->w.fresh(w)), out);
    });
  }

 private:
  /// Makes arrays of one shape, each of which the model may keep or change.
  struct Mould {
    explicit Mould(const py::buffer& array)
        : copy(array.attr("copy")), buffer(array.request(true)) {}

    [[nodiscard]] py::object fresh(std::span<const double> values) const {
      std::memcpy(buffer.ptr, values.data(), values.size_bytes());
      return copy();
    }

    py::object copy;
    py::buffer_info buffer;
  };

  struct Held {
    explicit Held(const py::object& own)
        : rows(own), forward(own.attr("forward")), x(own.attr("x")), w(own.attr("w")) {}

    py::object rows;
    py::object forward;
    Mould x;
    Mould w;
  };

  /// A cheap model takes less time than a check in Python would.
  [[nodiscard]] bool take_if_plain(const py::object& values, std::span<double> out) const {
    const py::buffer_info& wanted = held_->w.buffer;
    if (Py_TYPE(values.ptr()) != Py_TYPE(wanted.view()->obj)) return false;
    Py_buffer view;
    if (PyObject_GetBuffer(values.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
      PyErr_Clear();
      return false;
    }
    const bool is_plain = std::string_view(view.format) == "d" &&
                          std::ranges::equal(std::span(view.shape, view.ndim), wanted.shape);
    if (is_plain) std::memcpy(out.data(), view.buf, out.size_bytes());
    PyBuffer_Release(&view);
    return is_plain;
  }

  /// `Rows` has checked their type and their shape.
  static void take(const py::object& values, std::span<double> out) {
    std::memcpy(out.data(), py::buffer(values).request().ptr, out.size_bytes());
  }

  Caller& caller_;
  std::unique_ptr<Held> held_;
};

}  // namespace

Error Caller::failure(py::error_already_set& exception) {
  const py::object value = exception.value();
  if (exception.trace()) PyException_SetTraceback(value.ptr(), exception.trace().ptr());
  const bool is_fault = exception.matches(PyExc_Exception);
  if (!is_fault) is_interrupted = true;
  const std::string text = fmt::format("the model raised {} (exception {}.{})",
                                       Py_TYPE(value.ptr())->tp_name, getpid(), raised.size());
  raised.append(py::make_tuple(value, text));
  return {is_fault ? ExitCode::solver_failed : ExitCode::stopped_early, text};
}

Functions functions_of(py::handle model, Caller& caller) {
  const auto bind = [model, &caller](std::span<const std::size_t> ids, const Shape& data,
                                     const Shape& unknown) {
    return in_python(caller, [&]() -> std::unique_ptr<FunctionRows> {
      const py::object rows =
          model.attr("_rows")(std::vector(ids.begin(), ids.end()), data, unknown);
      return rows.is_none() ? nullptr : std::make_unique<PythonRows>(rows, caller);
    });
  };
  const auto digest = [model, &caller] {
    return in_python(caller, [&] { return model.attr("_digest")().cast<double>(); });
  };
  return {.bind = bind,
          .has_jacobian = !model.attr("jacobian").is_none(),
          .has_adjoint = !model.attr("adjoint").is_none(),
          .matrix = model.attr("_matrix").cast<Shape>(),
          .digest = digest};
}

}  // namespace psgd
