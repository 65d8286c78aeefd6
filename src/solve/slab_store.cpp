#include "solve/slab_store.hpp"

#include <cmath>

namespace psgd {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PilotMark, steps, budget)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlabRecord, images, pilot, steps, seconds, data_square,
                                   noise_square, goal_square, residual_square, reason, verdict,
                                   evidence, facts, warnings)

std::string SlabRecord::to_json() const {
  nlohmann::json all = *this;
  all["rows"] = rows;
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

SlabRecord SlabRecord::from_json(const std::string& text) {
  const auto all = nlohmann::json::parse(text);
  auto record = all.get<SlabRecord>();
  for (const auto& [name, values] : all.at("rows").items()) {
    for (const auto& value : values)
      record.rows[name].push_back(value.is_null() ? NAN : value.get<double>());
  }
  return record;
}

std::unique_ptr<SlabStore> slabs_in_memory() {
  class InMemory final : public SlabStore {
    // It lasts for one call of `solve`, which has one pilot.
    std::vector<SlabRecord> keep_only(PilotMark /*pilot*/) override { return records_; }
    void add(const SlabRecord& record, const Payload& images) override {
      records_.push_back(record);
      images_[record.images.front()] = images;
    }
    Vector image(const SlabRecord& record, std::size_t k) override {
      const View all = images_.at(record.images.front()).values;
      const std::size_t size = all.size / record.images.size();
      return Vector::copy_of(all[{k * size, (k + 1) * size}]);
    }

    std::vector<SlabRecord> records_;
    std::map<std::size_t, Payload> images_;
  };
  return std::make_unique<InMemory>();
}

}  // namespace psgd
