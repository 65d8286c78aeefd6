#include <cmath>

#include "arrays/formats.hpp"
#include "base/text.hpp"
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
        factor_(one_number("scale_factor").value_or(1)),
        offset_(one_number("add_offset").value_or(0)) {
    for (const char* key : {"_FillValue", "missing_value"}) {
      for (const double mark : file_.numbers_attribute(key, name).value_or(std::vector<double>()))
        missing_.insert(missing_.end(),
                        {mark, static_cast<float>(mark)});  // as the data may hold it
    }
    if (lower_case(file_.text_attribute("_Unsigned", name).value_or("")) == "true")
      throw refusal("_Unsigned");
    if (const auto factor = one_number("scaling_factor")) {
      const double offset = one_number("offset").value_or(0);
      // Programs disagree on whether NeXus' offset comes before or after the factor.
      if (*factor != 1 && offset != 0) throw refusal("offset, beside scaling_factor,");
      factor_ *= *factor;
      offset_ += offset;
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
  [[nodiscard]] Error refusal(const std::string& key) const {
    return input_error("{}: its attribute {} cannot be applied; save the values that it stands for",
                       label, key);
  }

  [[nodiscard]] std::optional<double> one_number(const std::string& key) const {
    const auto values = file_.numbers_attribute(key, name_);
    if (values && values->size() != 1) throw refusal(key);
    return values ? std::optional(values->front()) : std::nullopt;
  }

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

std::vector<std::string> dataset_names(const Source& source) try {
  if (format_of(source) != Format::hdf5) return {};
  return Hdf5File::open(source.path).datasets();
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
