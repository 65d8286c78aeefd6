#include "record.hpp"

#include <pybind11/stl.h>

#include "arrays.hpp"
#include "arrays/array_source.hpp"
#include "base/converter.hpp"
#include "report/report.hpp"
#include "solve/catalog.hpp"

namespace psgd {
namespace {

using Words = std::map<std::string, std::vector<std::string>>;

Array copy_of(py::handle numbers) {
  const MemoryArray array = memory_array(numbers);
  const Source source{.input = std::make_shared<const Input>(array)};
  return {array.shape,
          open_array(source)->read_all(array.element.size == 4 ? Precision::f32 : Precision::f64)};
}

RunRecord record_of(const std::string& name, const std::string& summary, const std::string& job,
                    const py::dict& history, const py::dict& arrays, const Words& words,
                    py::handle x) {
  RunRecord record{.name = name,
                   .summary = Summary::parse(summary),
                   .attachments = {.words = words},
                   .job = job};
  for (const auto& [key, column] : history)
    record.history[key.cast<std::string>()] = to_doubles(copy_of(column).values);
  for (const auto& [key, array] : arrays)
    record.attachments.arrays[key.cast<std::string>()] = copy_of(array);
  if (x.is_none()) return record;
  Array own = copy_of(x);
  record.shape = own.shape;
  record.x = Payload(std::move(own.values));
  return record;
}

std::optional<Numbers> x_of(const RunRecord& record) {
  if (record.shape.empty()) return std::nullopt;
  if (record.stored_slice)
    require_memory(4 * claimed_count(record.shape), fmt::format("all of x in {}", record.name));
  return Numbers{record.whole_x(), record.shape};
}

/// The labels as places among the classes, the other numbers by rows, and notes for the user.
py::tuple predict(const RunRecord& record, py::handle data, bool with_probabilities) {
  const Catalog& catalog = Catalog::standard();
  const Job job = Job::parse(catalog.schema(), record.job, record.name);
  const auto classes = record.attachments.words.find("model/classes");
  if (classes == record.attachments.words.end())
    throw input_error("{}: this run has no model that predicts; only a finished network has",
                      record.name);
  std::map<std::string, double> places;
  for (const std::string& label : classes->second) places.emplace(valid_utf8(label), places.size());
  const double none = NAN;
  std::vector<double> cells;
  std::size_t columns = 0;
  std::size_t rows = 0;
  std::optional<py::error_already_set> interruption;
  const auto take = [&](const Prediction::Line& line) {
    if (line.label != nullptr)
      cells.push_back(places.contains(*line.label) ? places[*line.label] : none);
    cells.insert(cells.end(), line.numbers.begin(), line.numbers.end());
    cells.resize(++rows * columns, none);
    if (rows % 4096 != 0) return;
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() == 0) return;
    interruption.emplace();
    throw Error(ExitCode::stopped_early, "interrupted");
  };
  const Prediction wanted{
      {.path = "X", .input = std::make_shared<const Input>(data_input(data))},
      with_probabilities,
      [&](const std::vector<std::string>& heading) { columns = heading.size(); },
      take};
  std::vector<std::string> notes;
  try {
    const py::gil_scoped_release unlocked;
    notes = catalog.kind(job.kind()).predict(job, record.attachments, wanted);
  } catch (const Error&) {
    if (!interruption) throw;
    throw py::error_already_set(*interruption);
  }
  return py::make_tuple(Numbers{numbers_of(cells).payload, {rows, columns}}, notes);
}

py::dict arrays_of(const RunRecord& record) {
  py::dict arrays;
  for (const auto& [name, array] : record.attachments.arrays)
    arrays[name.c_str()] = Numbers{Payload(array.values), array.shape};
  return arrays;
}

py::dict history_of(const RunRecord& record) {
  py::dict history;
  for (const auto& [name, column] : record.history) history[name.c_str()] = numbers_of(column);
  return history;
}

Words words_of(const RunRecord& record) {
  Words words = record.attachments.words;
  for (auto& entry : words) std::ranges::transform(entry.second, entry.second.begin(), valid_utf8);
  return words;
}

}  // namespace

void define_record(py::module_& module) {
  using Unlocked = py::call_guard<py::gil_scoped_release>;
  const FigureTable& figures = Catalog::standard().figures();
  py::class_<RunRecord, std::shared_ptr<RunRecord>>(module, "Record")
      .def(py::init(&record_of))
      .def_readonly("name", &RunRecord::name)
      .def_readonly("shape", &RunRecord::shape)
      .def_readonly("job", &RunRecord::job)
      .def("summary",
           [](const RunRecord& own) {
             return own.summary.dump(-1, ' ', false, Summary::error_handler_t::replace);
           })
      .def("verdict",
           [](const RunRecord& own) { return own.summary.value("verdict", "unfinished"); })
      .def("warnings",
           [](const RunRecord& own) {
             return own.summary.value("warnings", std::vector<std::string>{});
           })
      .def("x", x_of, Unlocked())
      .def("history", history_of)
      .def("arrays", arrays_of)
      .def("words", words_of)
      .def("text",
           [&](const RunRecord& own) { return valid_utf8(outcome_text(own.summary, figures)); })
      .def(
          "report",
          [&](const RunRecord& own) {
            return report_html({&own, 1}, figures);
          },
          Unlocked())
      .def("predict", predict);
  module.def(
      "load",
      [](const std::string& path) {
        RunFolder folder(path);
        return read_record(folder, [](const std::string& /*line*/) {});
      },
      Unlocked());
}

}  // namespace psgd
