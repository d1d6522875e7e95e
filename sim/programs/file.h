// The files of the simulated kernel.
#pragma once

#include <cstring>
#include <deque>
#include <memory>

#include "sim/programs/audience.h"
#include "sim/programs/descriptor.h"
#include "sim/programs/refusal.h"

namespace qedsim::programs {

template <class Record>
ByteView bytes_of(const Record& record) {
  return {reinterpret_cast<const u8*>(&record), sizeof record};
}

/// What a program has written to a device, and the answer as it is put together.
class Command {
 public:
  Command(std::vector<u8> bytes, int new_descriptor)
      : bytes_(std::move(bytes)), new_descriptor_(new_descriptor) {}

  /// The next record. What an older library has not sent of it is zero.
  template <class Record>
  Record take() {
    Record record{};
    const std::size_t size = std::min(sizeof record, bytes_.size() - taken_);
    std::memcpy(&record, bytes_.data() + taken_, size);
    taken_ += size;
    return record;
  }

  /// The records go to `address` in the program, one after the other.
  template <class... Records>
  void answer(u64 address, const Records&... records) {
    answer_address_ = address;
    for (const ByteView bytes : {bytes_of(records)...}) {
      answer_.insert(answer_.end(), bytes.begin(), bytes.end());
    }
  }

  /// The room that the program has for the answer.
  void limit_answer(std::size_t bytes) { room_ = bytes; }
  [[nodiscard]] std::size_t room() const { return room_; }
  [[nodiscard]] u64 answer_address() const { return answer_address_; }
  [[nodiscard]] ByteView answer() const {
    return ByteView(answer_).first(std::min(room_, answer_.size()));
  }
  /// Of the file of events that the command is to return.
  [[nodiscard]] int new_descriptor() const { return new_descriptor_; }

 private:
  std::vector<u8> bytes_;
  std::size_t taken_ = 0;
  int new_descriptor_;
  u64 answer_address_ = 0;
  std::vector<u8> answer_;
  std::size_t room_ = 0;
};

/// Calls may block for the NIC, and throw a Refusal. That is EAGAIN if there is no event yet.
class File {
 public:
  /// The program polls `eventfd`. Its `threads` hear when that becomes readable.
  File(Descriptor eventfd, Audience& threads) : eventfd_(std::move(eventfd)), threads_(threads) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File() = default;

  virtual void execute(Command& /*command*/) { throw Refusal(EINVAL); }
  virtual std::vector<u8> read(u64 /*room*/) { throw Refusal(EINVAL); }

  /// `news` is for the threads that are blocked on such a file.
  void set_readable(bool readable, Causes news);

 private:
  Descriptor eventfd_;
  Audience& threads_;
  bool is_readable_ = false;
};

/// A completion channel, or a context's asynchronous events.
class EventFile final : public File {
 public:
  /// One object's events. When it goes, so do those that have not been read.
  class Source {
   public:
    /// Without a file, events are dropped.
    explicit Source(std::shared_ptr<EventFile> file) : file_(std::move(file)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    ~Source();

    void post(ByteView event);
    /// The library waits for as many acknowledgements before it destroys the object.
    [[nodiscard]] u32 reported() const { return reported_; }

   private:
    friend class EventFile;

    std::shared_ptr<EventFile> file_;
    u32 reported_ = 0;
  };

  using File::File;

  std::vector<u8> read(u64 room) override;

 private:
  std::deque<std::pair<Source*, std::vector<u8>>> events_;
};

}  // namespace qedsim::programs
