#include "bundler/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace airgap {
namespace {

constexpr std::size_t kBlockBytes = 64UL << 10;

class Reader {
 public:
  enum class Content : std::uint8_t { Members, Tar, Plain };

  // Reads a blob, which may be a stretch of a bundle file.
  Reader(const OpenBlob& blob, std::string_view subject, Content content) : Reader(subject) {
    blob_ = blob;
    if (content == Content::Plain) {
      archive_read_support_format_raw(handle_.get());
      archive_read_support_format_empty(handle_.get());
    } else if (content == Content::Tar) {
      archive_read_support_format_tar(handle_.get());
      archive_read_support_format_empty(handle_.get());
    } else {
      archive_read_support_format_zip_seekable(handle_.get());
      archive_read_support_format_ar(handle_.get());
      archive_read_support_format_tar(handle_.get());
    }
    archive_read_set_seek_callback(handle_.get(), &Reader::on_seek);
    open();
  }

  // Reads the tar that is the current member of `outer`.
  explicit Reader(Reader* outer) : Reader(outer->subject_) {
    outer_ = outer;
    archive_read_support_format_tar(handle_.get());
    open();
  }

  std::optional<std::string> next() {
    throw_if_interrupted();
    const int status = archive_read_next_header(handle_.get(), &entry_);
    if (status == ARCHIVE_EOF) return {};
    if (status < ARCHIVE_WARN) fail();
    const char* name = archive_entry_pathname(entry_);
    return name != nullptr ? name : "";
  }

  TarMember member(const std::string& name) {
    const auto from_root = [](const fs::path& path) {
      return (fs::path{"/"} / path).lexically_normal().relative_path().string();
    };
    TarMember member{.name = from_root(name),
                     .size_bytes = static_cast<std::uint64_t>(archive_entry_size(entry_)),
                     .modified = archive_entry_mtime(entry_),
                     .read = [this](const ByteSink& sink) { copy_to(sink); }};
    if (const char* same = archive_entry_hardlink(entry_)) {
      member.kind = TarMember::Kind::HardLink;
      member.link = from_root(same);
    } else if (const char* target = archive_entry_symlink(entry_)) {
      member.kind = TarMember::Kind::Symlink;
      member.link = from_root(fs::path{member.name}.parent_path() / target);
    } else if (archive_entry_filetype(entry_) == AE_IFREG) {
      member.kind = TarMember::Kind::File;
    }
    return member;
  }

  void copy_to(const ByteSink& sink) {
    std::vector<char> block(kBlockBytes);
    while (const la_ssize_t count = archive_read_data(handle_.get(), block.data(), block.size())) {
      if (count < 0) fail();
      throw_if_interrupted();
      sink({block.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  struct Free {
    void operator()(archive* handle) const noexcept { archive_read_free(handle); }
  };

  explicit Reader(std::string_view subject) : subject_(subject), handle_(archive_read_new()) {
    if (!handle_) throw std::bad_alloc{};
    archive_read_support_filter_all(handle_.get());
  }

  void open() {
    archive_read_set_read_callback(handle_.get(), &Reader::on_read);
    archive_read_set_callback_data(handle_.get(), this);
    if (archive_read_open1(handle_.get()) != ARCHIVE_OK) fail();
  }

  [[noreturn]] void fail() const {
    const char* why = archive_error_string(handle_.get());
    throw Error{
        Code::Unsupported,
        fmt::format("cannot unpack {}: {}", subject_, why != nullptr ? why : "it ends early"),
        "the file was published damaged; choose another version"};
  }

  static la_ssize_t on_read(archive* /*handle*/, void* self, const void** bytes) {
    auto& reader = *static_cast<Reader*>(self);
    *bytes = reader.buffer_.data();
    if (reader.outer_ != nullptr) {
      return archive_read_data(reader.outer_->handle_.get(), reader.buffer_.data(), kBlockBytes);
    }
    const ssize_t count = reader.blob_.read_at(reader.position_, reader.buffer_);
    if (count > 0) reader.position_ += static_cast<std::uint64_t>(count);
    return count;
  }

  static la_int64_t on_seek(archive* /*handle*/, void* self, la_int64_t offset, int whence) {
    auto& reader = *static_cast<Reader*>(self);
    const auto size = static_cast<la_int64_t>(reader.blob_.size_bytes);
    if (whence == SEEK_CUR) offset += static_cast<la_int64_t>(reader.position_);
    if (whence == SEEK_END) offset += size;
    offset = std::clamp<la_int64_t>(offset, 0, size);
    reader.position_ = static_cast<std::uint64_t>(offset);
    return offset;
  }

  std::string subject_;
  OpenBlob blob_;
  std::uint64_t position_ = 0;
  Reader* outer_ = nullptr;
  archive_entry* entry_ = nullptr;
  std::vector<char> buffer_ = std::vector<char>(kBlockBytes);
  std::unique_ptr<archive, Free> handle_;
};

bool copy_wanted(Reader& reader, const std::function<bool(std::string_view)>& wanted,
                 const ByteSink& sink, bool look_inside) {
  while (const auto name = reader.next()) {
    if (wanted(name->starts_with("./") ? name->substr(2) : *name)) {
      reader.copy_to(sink);
      return true;
    }
    // A .conda file keeps info/ in one tar and all else in another, which may be gigabytes.
    const bool holds_it = name->starts_with(wanted("info/paths.json") ? "info-" : "pkg-");
    const bool is_deb_content = name->starts_with("data.tar");
    if (look_inside && (is_deb_content || (holds_it && name->ends_with(".tar.zst")))) {
      Reader inner{&reader};
      if (copy_wanted(inner, wanted, sink, false)) return true;
    }
  }
  return false;
}

}  // namespace

bool read_member(const OpenBlob& archive, std::string_view subject,
                 const std::function<bool(std::string_view name)>& wanted, const ByteSink& sink) {
  Reader reader{archive, subject, Reader::Content::Members};
  return copy_wanted(reader, wanted, sink, true);
}

void each_member(const OpenBlob& tar, std::string_view subject,
                 const std::function<void(const TarMember&)>& visit) {
  Reader reader{tar, subject, Reader::Content::Tar};
  while (const auto name = reader.next()) visit(reader.member(*name));
}

void each_zip_member(const OpenBlob& zip, std::string_view subject,
                     const std::function<void(const TarMember&)>& visit) {
  Reader reader{zip, subject, Reader::Content::Members};
  while (const auto name = reader.next()) visit(reader.member(*name));
}

void compress_with_zstd(const OpenBlob& file, const ByteSink& sink) {
  struct Output {
    const ByteSink& sink;
    std::exception_ptr failure;
  } output{sink};
  const auto on_write = [](archive*, void* data, const void* bytes,
                           std::size_t count) -> la_ssize_t {
    auto& to = *static_cast<Output*>(data);
    try {
      to.sink({static_cast<const char*>(bytes), count});
    } catch (...) {
      to.failure = std::current_exception();
      return -1;
    }
    return static_cast<la_ssize_t>(count);
  };
  const std::unique_ptr<archive, int (*)(archive*)> writer{archive_write_new(), archive_write_free};
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry{archive_entry_new(),
                                                                       archive_entry_free};
  const auto check = [&](la_ssize_t status) {
    if (output.failure) std::rethrow_exception(output.failure);
    if (status >= ARCHIVE_OK) return;
    const char* why = archive_error_string(writer.get());
    throw Error{Code::Unsupported,
                fmt::format("cannot compress with zstd: {}", why != nullptr ? why : ""),
                "use a libarchive that was built with libzstd"};
  };
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  check(archive_write_add_filter_zstd(writer.get()));
  check(archive_write_set_format_raw(writer.get()));
  check(archive_write_set_bytes_in_last_block(writer.get(), 1));
  check(archive_write_open(writer.get(), &output, nullptr, on_write, nullptr));
  check(archive_write_header(writer.get(), entry.get()));
  file.read([&](std::string_view bytes) {
    throw_if_interrupted();
    check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
  });
  check(archive_write_close(writer.get()));
}

void decompress(const OpenBlob& file, std::string_view subject, const ByteSink& sink) {
  Reader reader{file, subject, Reader::Content::Plain};
  if (reader.next()) reader.copy_to(sink);
}

}  // namespace airgap
