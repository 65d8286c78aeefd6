#pragma once

#include <filesystem>
#include <string>

namespace psgd {

/// Keeps a second run out of a folder. The system drops it when its process dies. Its file names
/// the holder, who can so tell whether the folder is still the one that it locked.
class FolderLock {
 public:
  /// Throws if the folder is in use, or cannot be written.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  static std::filesystem::path file_in(const std::filesystem::path& folder);
  static bool is_taken(const std::filesystem::path& folder);

  /// False once the folder was deleted or moved, or another run has taken it.
  [[nodiscard]] bool is_in_place() const;

 private:
  std::filesystem::path file_;
  int descriptor_;
  std::string holder_;
};

}  // namespace psgd
