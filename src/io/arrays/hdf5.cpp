#include "arrays/formats.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {

Error unreadable(const std::string& label, const Hdf5Error& failure) {
  return input_error(
      "{}: cannot be read ({}); the file is truncated or damaged, or needs a compression plugin",
      label, failure.what());
}

class Hdf5Array final : public ArraySource {
 public:
  Hdf5Array(const std::string& path, Hdf5File file, const std::string& name)
      : ArraySource(path + ":" + name, file.shape(name)), file_(std::move(file)), name_(name) {}

  void fill_box(const Box& box, MutableView out) override try {
    file_.read(name_, box, out);
  } catch (const Hdf5Error& failure) {
    throw unreadable(label, failure);
  }

  [[nodiscard]] std::optional<std::string> unit() const override {
    const auto plural = file_.text_attribute("units", name_);
    return plural ? plural : file_.text_attribute("unit", name_);
  }

 private:
  Hdf5File file_;
  std::string name_;
};

}  // namespace

std::unique_ptr<ArraySource> open_hdf5(const Source& source) try {
  Hdf5File file = Hdf5File::open(source.path);
  const std::string name = !source.member.empty() && file.has(source.member)
                               ? source.member
                               : choose_member(source, file.datasets());
  if (!file.is_real(name)) {
    throw input_error(
        "{}:{}: this dataset is complex, compound or text; psgd_mpi needs real numbers",
        source.path.string(), name);
  }
  return std::make_unique<Hdf5Array>(source.path.string(), std::move(file), name);
} catch (const Hdf5Error& failure) {
  throw unreadable(source.label(), failure);
}

bool has_dataset(const Source& source, const std::string& name) try {
  return format_of(source) == Format::hdf5 && Hdf5File::open(source.path).has(name);
} catch (const Hdf5Error& failure) {
  throw unreadable(source.path.string(), failure);
}

}  // namespace psgd
