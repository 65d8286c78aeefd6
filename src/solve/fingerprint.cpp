#include "solve/fingerprint.hpp"

#include <xxhash.h>

#include <fstream>

#include "arrays/formats.hpp"
#include "storage/run_folder.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

class Hash {
 public:
  template <class T>
  void add(std::span<T> values) {
    value_ = XXH3_64bits_withSeed(values.data(), values.size_bytes(), value_);
  }

  void add_file(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    if (!stream) throw input_error("{}: cannot be read; check its permissions", file.string());
    buffer_.resize(1U << 18U);
    while (stream.read(buffer_.data(), std::ssize(buffer_)).gcount() > 0)
      add(std::span(buffer_.data(), stream.gcount()));
  }

  /// In pieces along the first axis.
  void add_values(ArraySource& array, Box box) {
    const Shape shape = shape_of(box);
    add(std::span(shape));
    for (const char* name : {"units", "unit"}) {
      const std::string text = array.attribute(name).value_or("");
      add(std::span(text));
    }
    if (element_count(shape) == 0) return;
    const Range all = box.empty() ? Range{0, 1} : box[0];
    const std::size_t piece =
        std::max<std::size_t>(1, (1U << 21U) / (element_count(shape) / all.size()));
    for (std::size_t first = all.begin; first < all.end; first += piece) {
      if (!box.empty()) box[0] = {first, std::min(all.end, first + piece)};
      add(array.read(box, Precision::f64).as<double>());
    }
  }

  [[nodiscard]] std::string text(const std::string& member = "") const {
    return fmt::format("{}{:016x}:{}", content_mark, value_, member);
  }

 private:
  XXH64_hash_t value_ = 0;
  std::vector<char> buffer_;
};

std::string of_bytes(const Source& source) {
  Hash hash;
  for (const fs::path& file : source.files()) hash.add_file(file);
  return hash.text(source.member);
}

/// By its values, whatever their type and their order in memory.
std::string of_memory(const Source& source) {
  Hash hash;
  const auto array = open_cells(source);
  for (const TableColumn& column : array->named_columns()) {
    hash.add(std::span(column.name));
    hash.add(std::span(&column.is_categorical, 1));
    for (const std::string& word : column.words.value_or(std::vector<std::string>{}))
      hash.add(std::span(word));
  }
  if (!array->stored_entries()) {
    hash.add_values(*array, whole_box(array->shape));
    return hash.text();
  }
  hash.add(std::span(array->shape));
  array->for_each_entry([&](std::size_t row, std::size_t column, double value) {
    const std::array entry{static_cast<double>(row), static_cast<double>(column), value};
    hash.add(std::span(entry.data(), entry.size()));
  });
  return hash.text();
}

std::string of_parts(const std::vector<InputPart>& parts) {
  Hash hash;
  for (const InputPart& part : parts) {
    if (part.array) hash.add_values(*part.array, part.box);
    hash.add(std::span(&part.level, 1));
  }
  return hash.text();
}

/// What runs and batch systems leave beside the data is no input.
bool is_by_product(const fs::path& path, const Job& job) {
  std::error_code ignored;
  const fs::path extension = path.extension();
  return path.filename().string().starts_with('.') || extension == ".out" || extension == ".err" ||
         extension == ".log" || fs::equivalent(path, job.file(), ignored) ||
         RunFolder(path).is_used();
}

std::string of_folder(const fs::path& folder, const Job& job) {
  std::vector<fs::path> files;
  using enum fs::directory_options;
  for (fs::recursive_directory_iterator entry(folder,
                                              skip_permission_denied | follow_directory_symlink);
       entry != fs::recursive_directory_iterator(); ++entry) {
    if (is_by_product(entry->path(), job) || entry.depth() > 16) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; entry->is_regular_file(ignored)) {
      files.push_back(entry->path());
    }
  }
  std::ranges::sort(files);
  Hash hash;
  for (const fs::path& file : files) {
    const std::string name = file.lexically_relative(folder);
    hash.add(std::span(name));
    hash.add_file(file);
  }
  return hash.text();
}

/// The keys of an open table are not declared, so any text that names a file counts as an input.
std::string of_undeclared(Value value, const Job& job, bool with_folders) {
  bool has_file = false;
  for (Scalar& item : value.items) {
    const auto* text = std::get_if<std::string>(&item);
    if (text == nullptr || text->find_first_not_of('/') == std::string::npos) continue;
    const Source source = Source::parse(*text, value.base);
    std::error_code ignored;
    const bool is_folder = with_folders && fs::is_directory(source.path, ignored);
    if (!is_folder && !fs::is_regular_file(source.path, ignored)) continue;
    item = is_folder ? of_folder(source.path, job) : of_bytes(source);
    has_file = true;
  }
  return (has_file ? std::string(content_mark) : "") + to_toml(value);
}

std::string of_input(const Job& job, const std::string& key, const Kind& kind) {
  if (kind.parts_read) {
    if (const auto parts = kind.parts_read(job, key); !parts.empty()) return of_parts(parts);
  }
  const Source source = *job.source(key);
  if (source.input) return of_memory(source);
  // An HDF5 file may hold much else, and its values may lie in other files.
  if (job.declaration(key)->takes(form::whole_file) || format_of(source) != Format::hdf5)
    return of_bytes(source);
  const std::shared_ptr<ArraySource> array = open_array(source);
  return of_parts({{array, whole_box(array->shape)}});
}

bool is_input(const Job& job, const std::string& key) {
  return job.declaration(key)->takes(form::file | form::function) && job.source(key);
}

bool names_an_output(const Job& job, const std::string& key, const Kind& kind) {
  const Option& option = *job.declaration(key);
  return option.is_open_table() && !kind.outputs_key.empty() &&
         std::ranges::count(job.list(kind.outputs_key),
                            Scalar(key.substr(option.key.size() + 1))) != 0;
}

/// The entry for `key` as release 0.1 made it, from the bytes of the files that the job names.
std::string identity_by_files(const Job& job, const std::string& key) {
  const Value& value = job.values().at(key);
  if (job.declaration(key)->is_open_table()) return of_undeclared(value, job, false);
  return is_input(job, key) && !value.input ? of_bytes(*job.source(key)) : to_toml(value);
}

}  // namespace

std::vector<std::string> changes_since(const Checkpoint& stored, const Job& job, Identity identity,
                                       const Catalog& catalog) {
  const Kind& kind = catalog.kind(job.kind());
  // Release 0.1 took text of any encoding, and naming it changes no number.
  if (!stored.identity.contains("problem.encoding")) identity.erase("problem.encoding");
  bool may_be_output = false;
  for (auto& [key, entry] : identity) {
    const auto before = stored.identity.find(key);
    if (before == stored.identity.end() || before->second == entry) continue;
    if (names_an_output(job, key, kind) || before->second == identity_by_files(job, key)) {
      entry = before->second;
    } else if (job.declaration(key)->is_open_table() && entry.starts_with(content_mark)) {
      may_be_output = !kind.outputs_key.empty();
    }
  }
  auto changes = differences(stored.identity, stored.job, identity, job);
  if (may_be_output && !changes.empty())
    changes.back() +=
        fmt::format(" (if the model writes there, list the option in {})", kind.outputs_key);
  return changes;
}

Identity identify_without_files(const Job& job) {
  Kind kind = Catalog::standard().kind(job.kind());
  if (kind.parts_compared) kind.parts_read = kind.parts_compared;
  Identity identity;
  for (const auto& [key, value] : job.values())
    identity[key] = value.input ? of_input(job, key, kind) : to_toml(value);
  return identity;
}

Identity identify(const Job& job, const Catalog& catalog) {
  const Kind& kind = catalog.kind(job.kind());
  Identity identity;
  for (const auto& [key, value] : job.values()) {
    if (value.place.empty()) continue;
    if (job.declaration(key)->is_open_table() && !names_an_output(job, key, kind)) {
      identity[key] = of_undeclared(value, job, true);
    } else {
      identity[key] = is_input(job, key) ? of_input(job, key, kind) : to_toml(value);
    }
  }
  return identity;
}

}  // namespace psgd
