#include "tomography/scan.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "tomography/exchange.hpp"

namespace psgd {
namespace {

/// A pixel that hardly answers the beam is dead; its ratio would be noise over noise.
void mark_dead(std::span<double> gains) {
  std::vector<double> alive;
  std::ranges::copy_if(gains, std::back_inserter(alive), [](double gain) { return gain > 0; });
  std::ranges::sort(alive);
  const double least = alive.empty() ? 0 : 0.01 * alive[alive.size() / 2];
  for (double& gain : gains) gain = gain > least ? gain : NAN;
}

/// So is one that reads the same in every view, between neighbours that do not.
template <class Real>
void mark_stuck(std::span<Real> counts, std::size_t detectors, std::span<double> gains) {
  std::vector<std::size_t> changes(gains.size());
  for (std::size_t first = gains.size(); first < counts.size(); first += gains.size()) {
    for (std::size_t k = 0; k < gains.size(); ++k)
      changes[k] += counts[first + k] != counts[k] ? 1 : 0;
  }
  const std::size_t views = counts.size() / gains.size();
  for (std::size_t k = 1; k + 1 < gains.size() && views >= 16; ++k) {
    const bool is_inner = k % detectors != 0 && (k + 1) % detectors != 0;
    if (is_inner && changes[k] == 0 && 2 * std::min(changes[k - 1], changes[k + 1]) > views)
      gains[k] = NAN;
  }
}

}  // namespace

Scan::Scan(const TomographyOptions& options) {
  const auto exchange = Exchange::find(*options.data);
  const Exchange own = exchange.value_or(Exchange{.data = *options.data});
  is_exchange = exchange.has_value();
  data_ = open_frames(own.data);
  const Shape& shape = data_->shape;
  if (shape.size() < 2 || shape.size() > 3 || element_count(shape) == 0) {
    throw input_error(
        "{}: has the shape {}, but a scan is view x detector, or view x slice x detector",
        data_->label, format_shape(shape));
  }
  if (shape.size() == 3 && shape[2] == 3 && shape[1] > 3) {
    throw input_error("{}: has the shape {}, like a colour image; save the sinogram as a grey one",
                      data_->label, format_shape(shape));
  }
  is_stack = shape.size() == 3;
  views = shape[0];
  slices = is_stack ? shape[1] : 1;
  detectors = shape.back();
  if (!options.angles.is_given) own_angles = own.angles;

  const bool has_flat = options.flat.is_given() || own.flat.is_given();
  is_unlabelled = !has_flat && !options.are_values_named;
  const ScanValues values = options.values_or(
      has_flat || options.dark.is_given() ? ScanValues::counts : ScanValues::attenuation);
  takes_logarithm = values != ScanValues::attenuation;
  flat_.level = 1;
  if (values == ScanValues::counts) {
    if (!has_flat)
      throw options.missing(
          "problem.flat",
          "the frames, or the count, without an object; counts mean nothing without them");
    dark_ = open_field(options.dark, own.dark);
    flat_ = open_field(options.flat, own.flat);
  } else if (options.flat.is_given() || options.dark.is_given()) {
    throw options.error_at("problem.values",
                           "dark and flat frames belong to \"counts\"; remove them, or this key");
  }
}

Scan::Field Scan::open_field(const FieldOption& given, const FieldOption& own) const {
  const FieldOption& chosen = given.is_given() ? given : own;
  if (!chosen.frames) return {nullptr, chosen.level.value_or(0)};
  Field field{open_frames(*chosen.frames)};
  const Shape& shape = field.frames->shape;
  const bool has_slices = shape.size() >= 2 && shape[shape.size() - 2] == slices;
  if (shape.empty() || shape.size() > 3 || element_count(shape) == 0 || shape.back() != detectors ||
      (shape.size() > 1 && !has_slices && (slices > 1 || shape.size() == 3))) {
    throw input_error("{}: has the shape {}, but must be one or more frames of {}",
                      field.frames->label, format_shape(shape),
                      format_shape({data_->shape.begin() + 1, data_->shape.end()}));
  }
  return field;
}

Box Scan::box_of(const ArraySource& frames, Range range) const {
  Box box = whole_box(frames.shape);
  if (slices > 1 && box.size() > 1) box[box.size() - 2] = range;
  return box;
}

std::vector<InputPart> Scan::parts_of(const std::string& key, Range range) const {
  const auto part = [&](const Field& field) {
    return InputPart{field.frames, field.frames ? box_of(*field.frames, range) : Box(),
                     field.level};
  };
  if (key != "problem.data") return {part(key == "problem.dark" ? dark_ : flat_)};
  std::vector<InputPart> parts{part({data_})};
  if (!is_exchange) return parts;
  parts.insert(parts.end(), {part(dark_), part(flat_)});
  if (!own_angles) return parts;
  const std::shared_ptr<ArraySource> angles = open_array(*own_angles);
  parts.push_back({angles, whole_box(angles->shape)});
  return parts;
}

std::vector<double> Scan::mean_of(Field& field, Range range) const {
  std::vector<double> mean(range.size() * detectors, field.level);
  if (!field.frames) return mean;
  const Box box = box_of(*field.frames, range);
  const bool by_slice = slices > 1 && box.size() > 1;
  const Vector frames = field.frames->read(box, Precision::f32);
  const std::size_t frame = by_slice ? mean.size() : detectors;
  for (std::size_t k = 0; k < mean.size(); ++k) {
    double sum = 0;
    double count = 0;
    for (std::size_t at = k % frame; at < frames.size(); at += frame) {
      if (!std::isfinite(frames.as<float>()[at])) continue;
      sum += frames.as<float>()[at];
      ++count;
    }
    mean[k] = count > 0 ? sum / count : NAN;
  }
  return mean;
}

std::vector<double> Scan::beam(Range range) {
  std::vector<double> gains = mean_of(flat_, range);
  subtract(view_of(gains), view_of(mean_of(dark_, range)), view_of(gains));
  for (std::size_t first = 0; first < gains.size(); first += detectors)
    mark_dead(std::span(gains).subspan(first, detectors));
  return gains;
}

Vector Scan::read(Range range, Precision precision) {
  Vector values = data_->read(box_of(*data_, range), precision);
  const std::vector<double> dark = mean_of(dark_, range);
  std::vector<double> gains = beam(range);
  values.view().visit([&]<class Real>(std::span<Real> all) {
    mark_stuck(all, detectors, gains);
    for (std::size_t first = 0; first < all.size(); first += gains.size()) {
      for (std::size_t k = 0; k < gains.size(); ++k) {
        const double read = all[first + k];
        const double value = !takes_logarithm ? read * gains[k]
                             : read > 0       ? -std::log((read - dark[k]) / gains[k])
                                              : NAN;
        all[first + k] = static_cast<Real>(std::isfinite(value) ? value : NAN);
      }
    }
  });
  return values;
}

}  // namespace psgd
