#include "sim/drivers/cm/connection.h"

namespace qedsim::cm {

Connection::Lock::Lock(platform::Cpu& cpu, Connection& connection)
    : cpu_(cpu), connection_(connection) {
  // The wait fails only when the run is over, and then no other thread is running.
  std::ignore = cpu.wait_until(connection.unlocked, [&] { return !connection.is_locked; });
  connection.is_locked = true;
}

Connection::Lock::~Lock() {
  connection_.is_locked = false;
  cpu_.wake_all(connection_.unlocked);
}

void Connection::report(Event event) {
  if (id == nullptr) return;
  event.id = id;
  channel->push(std::move(event));
}

std::pair<std::unique_ptr<Id>, std::shared_ptr<Connection>> Connection::make_request() const {
  auto request = std::make_unique<Id>(*channel, space);
  const std::shared_ptr<Connection> connection = request->connection_;
  connection->state = State::kRequested;
  connection->local = local;
  return {std::move(request), connection};
}

}  // namespace qedsim::cm
