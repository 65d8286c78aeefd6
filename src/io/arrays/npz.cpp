#include <zip.h>

#include <algorithm>

#include "arrays/formats.hpp"
#include "arrays/sparse_array.hpp"

namespace psgd {
namespace {

using Archive = std::shared_ptr<zip_t>;

class ZipStream final : public ByteStream {
 public:
  ZipStream(Archive archive, const std::string& file, const std::string& member)
      : ByteStream(file + ":" + member), archive_(std::move(archive)), entry_(member + ".npy") {
    reopen();
  }

  std::size_t read(void* out, std::size_t count) override {
    const zip_int64_t got = zip_fread(file_.get(), out, count);
    if (got < 0)
      throw input_error("{}: the archive is damaged ({}); save it again", label,
                        zip_file_strerror(file_.get()));
    position_ += got;
    return got;
  }

  void seek(std::uint64_t offset) override {
    if (offset < position_) reopen();
    skip(offset - position_);
  }

  [[nodiscard]] std::optional<std::uint64_t> size() const override { return std::nullopt; }

 private:
  void reopen() {
    file_.reset(zip_fopen(archive_.get(), entry_.c_str(), 0));
    if (!file_)
      throw input_error("{}: cannot be read ({}); save the archive again", label,
                        zip_strerror(archive_.get()));
    position_ = 0;
  }

  Archive archive_;
  std::string entry_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_{nullptr, zip_fclose};
  std::uint64_t position_ = 0;
};

/// The values of an array one after another, with only a piece of them in memory.
class Cursor {
 public:
  explicit Cursor(std::unique_ptr<ArraySource> array) : array_(std::move(array)) {}

  [[nodiscard]] const Shape& shape() const { return array_->shape; }

  double next() {
    if (used_ == piece_.size()) {
      if (shape().empty() || element_count(shape()) == 0 || row_ >= shape()[0]) {
        throw input_error(
            "{}: has fewer entries than the sparse matrix needs; save the matrix again",
            array_->label);
      }
      const std::size_t rows =
          std::max<std::size_t>(1, (1U << 16U) / (element_count(shape()) / shape()[0]));
      const Range range{row_, std::min(shape()[0], row_ + rows)};
      piece_ = array_->read_rows(range, Precision::f64);
      row_ = range.end;
      used_ = 0;
    }
    return piece_.as<double>()[used_++];
  }

 private:
  std::unique_ptr<ArraySource> array_;
  Vector piece_;
  std::size_t used_ = 0;
  std::size_t row_ = 0;
};

/// What scipy.sparse.save_npz writes.
class ScipyMatrix final : public SparseArray {
 public:
  ScipyMatrix(Archive archive, const std::string& file, Shape matrix_shape, std::string layout)
      : SparseArray(file, std::move(matrix_shape)),
        archive_(std::move(archive)),
        layout_(std::move(layout)) {}

  [[nodiscard]] std::optional<double> stored_entries() const override {
    return claimed_count(open("data").shape());
  }

  void for_each_entry(const EntryAction& action) override {
    Cursor data = open("data");
    if (layout_ == "coo") return visit_coordinates(data, action);
    if (layout_ == "dia") return visit_diagonals(data, action);
    const bool by_column = layout_ == "csc";
    const Shape block =
        data.shape().size() == 3 ? Shape{data.shape()[1], data.shape()[2]} : Shape{1, 1};
    if (element_count(block) == 0) return;
    Cursor starts = open("indptr");
    Cursor indices = open("indices");
    double entry = starts.next();
    for (std::size_t line = 0; line < (by_column ? shape[1] : shape[0] / block[0]); ++line) {
      const double end = starts.next();
      if (!(end >= entry) || (line == 0 && entry != 0))
        throw input_error("{}: its indptr does not rise from 0; save the matrix again", label);
      for (; entry < end; ++entry) {
        const double index = indices.next() * static_cast<double>(block[1]);
        for (std::size_t i = 0; i < block[0]; ++i) {
          const auto major = static_cast<double>(line * block[0] + i);
          for (std::size_t j = 0; j < block[1]; ++j) {
            const double minor = index + static_cast<double>(j);
            emit(action, by_column ? minor : major, by_column ? major : minor, data.next());
          }
        }
      }
    }
  }

 private:
  [[nodiscard]] Cursor open(const std::string& member) const {
    return Cursor(open_npy(std::make_unique<ZipStream>(archive_, label, member)));
  }

  void visit_coordinates(Cursor& data, const EntryAction& action) const {
    Cursor rows = open("row");
    Cursor columns = open("col");
    for (std::size_t k = 0; k < element_count(data.shape()); ++k)
      emit(action, rows.next(), columns.next(), data.next());
  }

  void visit_diagonals(Cursor& data, const EntryAction& action) const {
    Cursor offsets = open("offsets");
    const std::size_t length = data.shape().size() == 2 ? data.shape()[1] : 0;
    for (std::size_t diagonal = 0; length > 0 && diagonal < data.shape()[0]; ++diagonal) {
      const double offset = offsets.next();
      for (std::size_t column = 0; column < length; ++column) {
        const double value = data.next();
        const double row = static_cast<double>(column) - offset;
        if (row >= 0 && row < static_cast<double>(shape[0]) && column < shape[1])
          emit(action, row, static_cast<double>(column), value);
      }
    }
  }

  Archive archive_;
  std::string layout_;
};

std::unique_ptr<ArraySource> open_scipy(const Archive& archive, const std::string& file) {
  // The name follows the header, as bytes or as UTF-32.
  std::string layout = ZipStream(archive, file, "format").read_text(1024);
  std::erase(layout, '\0');
  layout.erase(0, layout.rfind('\n') + 1);
  const std::vector<double> sizes = to_doubles(
      open_npy(std::make_unique<ZipStream>(archive, file, "shape"))->read_finite(Precision::f64));
  const bool is_known =
      layout == "csr" || layout == "csc" || layout == "bsr" || layout == "coo" || layout == "dia";
  if (!is_known || sizes.size() != 2 || std::ranges::min(sizes) < 0 ||
      std::ranges::max(sizes) > 1e18) {
    throw input_error(
        "{}: this is no sparse matrix that psgd_mpi reads; save it with "
        "scipy.sparse.save_npz(file, matrix.tocsr())",
        file);
  }
  return std::make_unique<ScipyMatrix>(archive, file, Shape(sizes.begin(), sizes.end()), layout);
}

}  // namespace

std::unique_ptr<ArraySource> open_npz(const Source& source) {
  const std::string file = source.path.string();
  zip_t* opened = zip_open(file.c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr)
    throw input_error("{}: the archive is truncated or damaged; save it again", file);
  const Archive archive(opened, zip_discard);
  std::vector<std::string> members;
  for (zip_int64_t k = 0; k < zip_get_num_entries(opened, 0); ++k) {
    const char* entry = zip_get_name(opened, k, 0);
    const std::string name = entry == nullptr ? "" : entry;
    if (name.ends_with(".npy")) members.push_back(name.substr(0, name.size() - 4));
  }
  if (members.empty())
    throw input_error(
        "{}: this zip archive holds no NumPy array; unpack it, or save a spreadsheet as CSV", file);
  const auto has = [&](const char* name) { return std::ranges::count(members, name) != 0; };
  if (source.member.empty() && has("format") && has("shape") && has("data"))
    return open_scipy(archive, file);
  return open_npy(std::make_unique<ZipStream>(archive, file, choose_member(source, members)));
}

}  // namespace psgd
