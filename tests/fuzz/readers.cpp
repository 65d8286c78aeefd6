// A libFuzzer target for the readers that the project wrote itself, and for its layers over the
// libraries for TIFF, PNG and zip. Any input may be refused, but only with an Error.
#include <unistd.h>

#include <fstream>

#include "arrays/formats.hpp"
#include "solve/catalog.hpp"
#include "tables/row_source.hpp"

namespace psgd {
namespace {

class Discard final : public RowSink {
  void add(const Row& /*row*/) override {}
  void clear() override {}
  [[nodiscard]] bool takes_indices() const override { return true; }
};

template <class Action>
void may_refuse(Action&& action) {
  try {
    action();
  } catch (const Error&) {
    return;
  }
}

void read_as_array(const Source& source) {
  const auto array = open_array(source);
  if (claimed_count(array->shape) > 1e5 ||
      std::ranges::any_of(array->shape, [](std::size_t size) { return size > 100000; }))
    return;
  array->for_each_entry([&](std::size_t row, std::size_t /*column*/, double /*value*/) {
    if (row >= (array->shape.empty() ? 1 : array->shape[0])) std::abort();
  });
  array->read_finite(Precision::f32);
}

void read_as_table(const Source& source, const TableHints& hints) {
  const auto table = open_table(source, hints);
  ColumnChoice choice{.targets = {0}, .target_is_label = true};
  for (std::size_t column = 1; column < table->layout.columns.size(); ++column)
    choice.features.push_back(column);
  Discard sink;
  run_local_collective(1, [&](Collective& collective) { table->read(choice, collective, sink); });
}

/// With keys of the job, which the length of the input chooses.
Source with_keys(Source source, std::size_t size) {
  ReadOptions& keys = source.reading;
  keys.header = size % 2 == 0;
  keys.comments = size % 3 == 0;
  keys.skip_lines = size % 5 / 4;
  if (size % 7 == 0) keys.encoding = size % 2 == 0 ? "utf-16le" : "windows-1252";
  if (size % 11 < 2) keys.decimal = ".,"[size % 11];
  keys.as_shown = size % 2 == 0;
  return source;
}

/// The folder of seeds that this input belongs to; empty for a format that a library reads.
std::string_view reader_for(const Source& source, std::string_view bytes) {
  const Format format = format_of(source);
  if (format == Format::text)
    return bytes.starts_with('[')                        ? "job"
           : bytes.find(" 1:") != std::string_view::npos ? "libsvm"
                                                         : "table";
  if (format == Format::npy || format == Format::npz) return "numpy";
  if (format == Format::tiff || format == Format::png) return "image";
  return format == Format::idx ? "idx" : format == Format::matrix_market ? "mtx" : "";
}

void read(const Source& source, const std::string& bytes) {
  static const char* const only = std::getenv("PSGD_FUZZ_READER");
  const std::string_view reader = reader_for(source, bytes);
  if (reader.empty() || (only != nullptr && reader != only)) return;
  if (reader == "job") {
    to_toml(Job::parse(Catalog::standard().schema(), bytes, "job.toml").values());
    return;
  }
  const Source told = with_keys(source, bytes.size());
  if (reader == "table" || reader == "libsvm") {
    may_refuse([&] { read_as_table(source, {}); });
    may_refuse([&] {
      read_as_table(told, {.missing_words = {"1"}, .names = {"y"}, .keeps_empty_rows = true});
    });
  }
  if (reader == "image") may_refuse([&] { read_as_array(told); });
  read_as_array(source);
}

}  // namespace
}  // namespace psgd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace psgd;
  const std::string bytes(data, data + size);
  const Source source{
      std::filesystem::temp_directory_path() / fmt::format("psgd_fuzz_{}", getpid()), ""};
  std::ofstream(source.path, std::ios::binary) << bytes;
  may_refuse([&] { read(source, bytes); });
  std::filesystem::remove(source.path);
  return 0;
}
