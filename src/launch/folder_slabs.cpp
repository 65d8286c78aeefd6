#include "launch/folder_slabs.hpp"

#include "storage/hdf5_file.hpp"

namespace psgd {

namespace fs = std::filesystem;

fs::path FolderSlabs::file_of(const SlabRecord& record) const {
  return folder_.slabs() / fmt::format("{:06}.h5", record.images.front());
}

std::vector<fs::path> FolderSlabs::files() const {
  std::error_code absent;
  return {fs::directory_iterator(folder_.slabs(), absent), fs::directory_iterator()};
}

std::optional<SlabRecord> FolderSlabs::record_in(const fs::path& path, PilotMark pilot,
                                                 bool checks_images) const try {
  const Hdf5File file = Hdf5File::open(path);
  SlabRecord record = SlabRecord::from_json(file.read_words("record").at(0));
  for (std::size_t k = 0; checks_images && k < record.images.size(); ++k)
    static_cast<void>(file.read(fmt::format("x{}", k)));
  if (record.pilot != pilot || path != file_of(record)) return std::nullopt;
  return record;
} catch (const Hdf5Error&) {
  return std::nullopt;
}

std::vector<SlabRecord> FolderSlabs::keep_only(PilotMark pilot) {
  folder_.require_own();
  const std::lock_guard turn(turn_with_files());
  std::vector<SlabRecord> records;
  for (const fs::path& path : files()) {
    if (const auto record = record_in(path, pilot, true)) {
      records.push_back(*record);
    } else {
      fs::remove(path);
    }
  }
  return records;
}

std::uint64_t FolderSlabs::steps_with(PilotMark pilot) const {
  std::uint64_t steps = 0;
  for (const fs::path& path : files()) {
    if (const auto record = record_in(path, pilot, false)) steps += record->steps;
  }
  return std::max(steps, pilot.steps);
}

void FolderSlabs::add(const SlabRecord& record, const Payload& images) {
  const std::size_t size = images.values.size / record.images.size();
  const auto write = [&](const fs::path& path) {
    const std::lock_guard turn(turn_with_files());
    fs::create_directory(folder_.slabs());
    Hdf5File file = Hdf5File::create(path);
    file.write_words("record", {record.to_json()});
    for (std::size_t k = 0; k < record.images.size(); ++k)
      file.write(fmt::format("x{}", k), {size}, images.values[{k * size, (k + 1) * size}]);
    file.close();
  };
  replace_file(file_of(record), write, folder_.if_own());
}

Vector FolderSlabs::image(const SlabRecord& record, std::size_t k) {
  return Hdf5File::open(file_of(record)).read(fmt::format("x{}", k)).values;
}

}  // namespace psgd
