#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <mutex>

#include "numerics/array.hpp"

namespace psgd {

/// The caller knows what the file is for, and so what to tell the user.
class Hdf5Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For threads that read or write at the same time: not every build of the libraries allows that.
std::mutex& turn_with_files();

/// The part of HDF5 that the project uses. No file is ever locked: a reader's lock would block a
/// run, and locks fail on some cluster file systems.
class Hdf5File {
 public:
  static Hdf5File open(const std::filesystem::path& path);
  /// Data and metadata are written with checksums.
  static Hdf5File create(const std::filesystem::path& path);
  static bool is_hdf5(const std::filesystem::path& path);

  Hdf5File(Hdf5File&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Hdf5File& operator=(Hdf5File&&) = delete;
  ~Hdf5File();
  /// Unlike the destructor, it reports a write that failed.
  void close();

  [[nodiscard]] bool has(const std::string& name) const;
  /// If a link on the way to `name` leads nowhere: that, and the remedy, in words.
  [[nodiscard]] std::optional<std::string> broken_link(const std::string& name) const;
  /// The same for all that the dataset needs: links, filters, raw files and virtual sources.
  [[nodiscard]] std::optional<std::string> missing_part(const std::string& name,
                                                        int depth = 0) const;
  /// The full names of all datasets, and of broken links.
  [[nodiscard]] std::vector<std::string> datasets() const;
  [[nodiscard]] bool is_real(const std::string& name) const;
  [[nodiscard]] Shape shape(const std::string& name) const;

  /// `box` has a range for each axis.
  void read(const std::string& name, const std::vector<Range>& box, MutableView out) const;
  /// Single precision stays so, and all else becomes double.
  [[nodiscard]] Array read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> read_words(const std::string& name) const;
  /// Nothing unless the dataset is one text.
  [[nodiscard]] std::optional<std::string> word(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& name,
                                                          const std::string& object = "/") const;
  /// Empty if it holds something else.
  [[nodiscard]] std::optional<std::vector<double>> numbers_attribute(
      const std::string& name, const std::string& object) const;
  [[nodiscard]] std::optional<double> number_attribute(const std::string& name,
                                                       const std::string& object = "/") const;
  /// Attributes of the root, without which the file counts as damaged.
  [[nodiscard]] std::string required_text(const std::string& name) const;
  [[nodiscard]] double required_number(const std::string& name) const;

  void write(const std::string& name, const Shape& shape, View values, bool as_integers = false);
  /// One index of the first axis at a time.
  void write(const std::string& name, const Shape& shape, const SliceReader& slice);
  void write_words(const std::string& name, const std::vector<std::string>& words);
  /// Text of fixed length has a checksum; the other kind is a `str` in h5py.
  void set_text(const std::string& name, const std::string& text, bool fixed_length);
  void set_number(const std::string& name, double value, bool as_integer);

 private:
  explicit Hdf5File(std::int64_t id) : id_(id) {}

  std::int64_t id_;
};

}  // namespace psgd
