#include <cmath>

#include "arrays/formats.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {

Error unreadable(const std::string& label, const Hdf5Error& failure) {
  return input_error("{}: cannot be read ({}); the file is truncated or damaged, so copy it again",
                     label, failure.what());
}

class Hdf5Array final : public ArraySource {
 public:
  Hdf5Array(const std::string& path, Hdf5File file, const std::string& name)
      : ArraySource(path + ":" + name, file.shape(name)),
        file_(std::move(file)),
        name_(name),
        factor_(file_.number_attribute("scale_factor", name).value_or(1)),
        offset_(file_.number_attribute("add_offset", name).value_or(0)) {
    for (const char* key : {"_FillValue", "missing_value"}) {
      if (const auto mark = file_.number_attribute(key, name)) missing_.push_back(*mark);
    }
    // Programs disagree on whether NeXus' offset comes before or after this factor.
    if (const auto factor = file_.number_attribute("scaling_factor", name)) {
      if (*factor != 1 && file_.number_attribute("offset", name).value_or(0) != 0) {
        throw input_error(
            "{}: it has both the attributes scaling_factor and offset; save the values that they "
            "give",
            label);
      }
      factor_ *= *factor;
      offset_ += file_.number_attribute("offset", name).value_or(0);
    }
  }

  void fill_box(const Box& box, MutableView out) override try {
    file_.read(name_, box, out);
    if (factor_ == 1 && offset_ == 0 && missing_.empty()) return;
    out.visit([&]<class Real>(std::span<Real> values) {
      for (Real& value : values) {
        const bool is_missing = std::ranges::any_of(
            missing_, [&](double mark) { return static_cast<Real>(mark) == value; });
        value = static_cast<Real>(is_missing ? NAN : value * factor_ + offset_);
      }
    });
  } catch (const Hdf5Error& failure) {
    throw unreadable(label, failure);
  }

  [[nodiscard]] std::optional<std::string> attribute(const std::string& name) const override {
    return file_.text_attribute(name, name_);
  }

 private:
  Hdf5File file_;
  std::string name_;
  // As netCDF and NeXus pack values.
  double factor_;
  double offset_;
  std::vector<double> missing_;
};

}  // namespace

std::unique_ptr<ArraySource> open_hdf5(const Source& source) try {
  Hdf5File file = Hdf5File::open(source.path);
  const bool is_named =
      !source.member.empty() && (file.has(source.member) || file.broken_link(source.member));
  const std::string name = is_named ? source.member : choose_member(source, file.datasets());
  if (const auto part = file.missing_part(name))
    throw input_error("{}:{}: {}", source.path.string(), name, *part);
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
  if (format_of(source) != Format::hdf5) return false;
  const Hdf5File file = Hdf5File::open(source.path);
  return file.has(name) || file.broken_link(name);
} catch (const Hdf5Error& failure) {
  throw unreadable(source.path.string(), failure);
}

std::optional<std::string> read_word(const Source& source) try {
  const Hdf5File file = Hdf5File::open(source.path);
  return file.has(source.member) ? file.word(source.member) : std::nullopt;
} catch (const Hdf5Error& failure) {
  throw unreadable(source.label(), failure);
}

}  // namespace psgd
