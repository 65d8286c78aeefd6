#pragma once

#include "solve/slab_store.hpp"
#include "storage/run_folder.hpp"

namespace psgd {

/// A file for each finished slab, until the result is written.
class FolderSlabs final : public SlabStore {
 public:
  explicit FolderSlabs(const RunFolder& folder) : folder_(folder) {}

  /// A file that is damaged is dropped too, and its slab solved again.
  std::vector<SlabRecord> keep_only(PilotMark pilot) override;
  void add(const SlabRecord& record, const Payload& images) override;
  Vector image(const SlabRecord& record, std::size_t k) override;

  /// Those taken in the slabs of this pilot, with its own.
  [[nodiscard]] std::uint64_t steps_with(PilotMark pilot) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(const SlabRecord& record) const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  /// Nothing if the file is damaged, misnamed, or of another pilot.
  [[nodiscard]] std::optional<SlabRecord> record_in(const std::filesystem::path& path,
                                                    PilotMark pilot, bool checks_images) const;

  const RunFolder& folder_;
};

}  // namespace psgd
