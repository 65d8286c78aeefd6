#pragma once

#include <hdf5.h>

#include <utility>

// For the files that implement Hdf5File.
namespace psgd::hdf5 {

/// Throws an Hdf5Error with the library's last message.
[[noreturn]] void fail();

template <class Status>
Status checked(Status status) {
  if (status < 0) fail();
  return status;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }
  /// Closing a dataset writes its last chunks.
  void close() { checked(H5Idec_ref(std::exchange(id_, -1))); }

 private:
  hid_t id_;
};

}  // namespace psgd::hdf5
