// The device files and event files that the simulated kernel gives to programs.
#pragma once

#include <cstring>
#include <deque>
#include <memory>

#include "sim/programs/descriptor.h"
#include "sim/programs/syscall_error.h"
#include "sim/programs/thread_group.h"

namespace qedsim::programs {

template <class Record>
ByteView bytes_of(const Record& record) {
  return {reinterpret_cast<const u8*>(&record), sizeof record};
}

/// A command that a program has written to a device file, and the response that is built for it.
class Command {
 public:
  Command(std::vector<u8> bytes, int new_descriptor)
      : bytes_(std::move(bytes)), new_descriptor_(new_descriptor) {}

  /// Consumes the next struct of the command. Fields that an older library does not send are zero.
  template <class Record>
  Record take() {
    Record record{};
    const std::size_t size = std::min(sizeof record, bytes_.size() - taken_);
    std::memcpy(&record, bytes_.data() + taken_, size);
    taken_ += size;
    return record;
  }

  /// Sets the response: `records` are written back to back at `address` in the program's memory.
  template <class... Records>
  void answer(u64 address, const Records&... records) {
    answer_address_ = address;
    for (const ByteView bytes : {bytes_of(records)...}) {
      answer_.insert(answer_.end(), bytes.begin(), bytes.end());
    }
  }

  /// Sets the size of the program's response buffer. A longer response is truncated.
  void limit_answer(std::size_t bytes) { room_ = bytes; }
  [[nodiscard]] std::size_t room() const { return room_; }
  [[nodiscard]] u64 answer_address() const { return answer_address_; }
  [[nodiscard]] ByteView answer() const {
    return ByteView(answer_).first(std::min(room_, answer_.size()));
  }
  /// The descriptor of the event file that the command returns, if it creates one.
  [[nodiscard]] int new_descriptor() const { return new_descriptor_; }

 private:
  std::vector<u8> bytes_;
  std::size_t taken_ = 0;
  int new_descriptor_;
  u64 answer_address_ = 0;
  std::vector<u8> answer_;
  std::size_t room_ = 0;
};

/// An open file of the simulated kernel. `execute` and `read` may block while they wait for the
/// NIC. They report errors by throwing a SyscallError, with EAGAIN if there is no event yet.
class File {
 public:
  /// The program polls `eventfd` in place of this file. `threads` are notified when it becomes
  /// readable.
  File(Descriptor eventfd, ThreadGroup& threads)
      : eventfd_(std::move(eventfd)), threads_(threads) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  virtual ~File() = default;

  virtual void execute(Command& /*command*/) { throw SyscallError(EINVAL); }
  virtual std::vector<u8> read(u64 /*room*/) { throw SyscallError(EINVAL); }

  /// If `readable` is set, this also notifies the process's threads of `causes`.
  void set_readable(bool readable, Causes causes);

 private:
  Descriptor eventfd_;
  ThreadGroup& threads_;
  bool is_readable_ = false;
};

/// A completion channel, or a context's asynchronous events.
class EventFile final : public File {
 public:
  /// The events of one verbs object. Destroying a source discards its unread events.
  class Source {
   public:
    /// Without a file, events are dropped.
    explicit Source(std::shared_ptr<EventFile> file) : file_(std::move(file)) {}
    Source(const Source&) = delete;
    Source& operator=(const Source&) = delete;
    ~Source();

    void post(ByteView event);
    /// How many events the program has read. libibverbs waits until that many have been
    /// acknowledged before it destroys the object.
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
