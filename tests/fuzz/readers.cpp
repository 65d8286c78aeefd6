// A libFuzzer target for the readers that the project wrote itself: jobs, tables, LIBSVM text,
// Matrix Market, NumPy and IDX. Any input may be refused, but only with an Error.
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

}  // namespace
}  // namespace psgd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace psgd;
  const std::string bytes(data, data + size);
  const Source source{
      std::filesystem::temp_directory_path() / fmt::format("psgd_fuzz_{}", getpid()), ""};
  std::ofstream(source.path, std::ios::binary) << bytes;
  may_refuse([&] {
    const Format format = format_of(source);
    if (format == Format::text) may_refuse([&] { read_as_table(source, {}); });
    if (format == Format::text)
      may_refuse([&] {
        read_as_table(source, {.header = size % 2 == 0, .missing_words = {"1"}, .names = {"y"}});
      });
    if (format == Format::text || format == Format::npy || format == Format::idx ||
        format == Format::matrix_market)
      read_as_array(source);
  });
  may_refuse([&] { static_cast<void>(seconds_in(bytes)); });
  if (bytes.starts_with("[problem]"))
    may_refuse(
        [&] { to_toml(Job::parse(Catalog::standard().schema(), bytes, "job.toml").values()); });
  std::filesystem::remove(source.path);
  return 0;
}
