#pragma once

#include "problem/problem.hpp"

namespace psgd {

/// Stores a picture of the data, which the report shows beside the result.
class DataPreview final : public Presenter {
 public:
  explicit DataPreview(Array picture) : data(std::move(picture)) {}

  [[nodiscard]] Attachments attachments(View /*result*/,
                                        const Measurement& /*total*/) const override {
    return {.arrays = {{"preview/data", data}}};
  }

  const Array data;
};

}  // namespace psgd
