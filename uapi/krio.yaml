# SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR BSD-2-Clause)
---
name: krio
protocol: genetlink-legacy
uapi-header: krio_netlink.h
version: 1

doc: |
  Connections to storage servers over RDMA: their settings, statistics and
  events, and the results of runs. Buffers, queues and runs are created by the
  ioctls of krio_ioctl.h. Times in cycles are those of the ordered counter.

definitions:
  - {type: const, name: name-len, value: 31}
  - {type: const, name: nqn-len, value: 223}
  - {type: const, name: address-len, value: 63}
  - type: enum
    name: protocol
    entries:
      - {name: nvme, doc: NVMe over Fabrics.}
      - {name: mem, doc: One-sided RDMA to a memory server.}
  - type: enum
    name: spread
    entries:
      - {name: round-robin, doc: Queues take the rails in turn.}
      - {name: numa, doc: A queue takes a rail near its CPU.}
  - type: enum
    name: state
    entries: [connecting, live, reconnecting, closed]
  - type: struct
    name: krio-counters
    header: krio_ioctl.h
    members:
      - {name: commands, type: u64, doc: 'On the wire, after splitting.'}
      - {name: bytes, type: u64, doc: That those commands asked for.}
      - {name: doorbells, type: u64, doc: 'Post calls, send and receive.'}
      - {name: completions, type: u64, doc: Completion queue entries.}
      - {name: sleeps, type: u64, doc: Waits that gave up the CPU.}
      - {name: retries, type: u64, doc: I/Os issued again after a loss.}

attribute-sets:
  - name: krio
    name-prefix: krio-a-
    attributes:
      - name: name
        type: string
        doc: |
          Of the connection and its node in /dev/krio: letters, digits, ".", "_"
          and "-", not starting with "." or "-", and not "control".
        checks: {min-len: 1, max-len: name-len}
      - name: pad
        type: pad
      - name: protocol
        type: u32
        enum: protocol
        doc: The default is nvme.
      - name: rail
        type: nest
        nested-attributes: rail
        multi-attr: true
        doc: One for each address of the server, from 1 to 8.
      - name: subsys-nqn
        type: string
        doc: If it is absent, discovery finds the server's only subsystem.
        checks: {max-len: nqn-len}
      - name: nsid
        type: u32
        doc: If it is absent, the subsystem's only namespace is used.
      - name: host-nqn
        type: string
        doc: Required for nvme.
        checks: {max-len: nqn-len}
      - name: host-id
        type: binary
        display-hint: uuid
        doc: Required for nvme.
        checks: {exact-len: 16}
      - name: writable
        type: flag
        doc: Without it, the node cannot be opened for writing.
      - name: owner-fd
        type: u32
        doc: |
          The sender's descriptor of /dev/krio/control. The connection is then
          temporary, and ends when that file closes.
      - name: tos
        type: u8
        doc: The traffic class.
      - name: queues
        type: u32
        doc: How many to ask for, 64 by default; in a reply, how many were granted.
        checks: {min: 1, max: 256}
      - name: queue-depth
        type: u32
        doc: Commands per queue, 127 by default.
        checks: {min: 1, max: 1023}
      - name: keep-alive-ms
        type: u32
        doc: The keep-alive timeout, 5000 by default.
        checks: {min: 1000, max: 3600000}
      - name: io-timeout-ms
        type: u32
        doc: How long a command may go unanswered, 30000 by default.
        checks: {min: 100, max: 3600000}
      - name: fail-after-ms
        type: u32
        doc: How long I/O waits for a lost server, 60000 by default.
        checks: {max: 3600000}
      - name: spread
        type: u32
        enum: spread
        doc: The default is round-robin.
      - name: temporary
        type: flag
        doc: The connection was made with owner-fd.
      - name: state
        type: u32
        enum: state
        doc: Of the connection as a whole.
      - name: size
        type: u64
        doc: Of the target, in bytes.
      - name: block-size
        type: u32
        doc: Offsets and lengths are multiples of it.
      - name: max-transfer
        type: u32
        doc: Larger I/Os are split.
      - name: model
        type: string
        doc: As the server gives it.
      - name: serial
        type: string
        doc: As the server gives it.
      - name: firmware
        type: string
        doc: As the server gives it.
      - name: uuid
        type: binary
        display-hint: uuid
        doc: The namespace's identifier, or that of a memory server's contents.
      - name: reconnects
        type: u64
        doc: How often a rail was lost.
      - name: message
        type: string
        doc: A sentence for the operator.
      - name: read
        type: nest
        nested-attributes: stats
        doc: The statistics of reads.
      - name: write
        type: nest
        nested-attributes: stats
        doc: The statistics of writes.
      - name: counters
        type: binary
        struct: krio-counters
        doc: Of all the rails, or of a run's thread.
      - name: clock-hz
        type: u64
        doc: Cycles per second.
      - name: run-id
        type: u32
        doc: What KRIO_IOC_RUN_START returned.
      - name: thread
        type: u32
        doc: Of the run, counted from 0.
      - name: cpu
        type: u32
        doc: Where the thread ran.
      - name: start-cycles
        type: u64
        doc: When the thread began.
      - name: end-cycles
        type: u64
        doc: When its last I/O was delivered.
      - name: cpu-ns
        type: u64
        doc: The thread's CPU time.
      - name: errno
        type: u32
        doc: Why the thread stopped early. EBADMSG means a wrong byte.
      - name: error-offset
        type: u64
        doc: Of the I/O that failed, or of the wrong byte.
      - name: error-status
        type: u32
        doc: The server's NVMe status, or 0 if it gave none.
      - name: abi
        type: u32
        doc: The module's KRIO_ABI.
      - name: version
        type: string
        doc: The module's release.
      - name: built-against
        type: string
        doc: The RDMA stack whose headers built the module.
      - name: regions
        type: u32
        doc: How many buffers are registered.
      - name: pinned-bytes
        type: u64
        doc: How much memory is pinned.
  - name: rail
    name-prefix: krio-a-rail-
    doc: What belongs to the device is absent while the rail is down.
    attributes:
      - name: address
        type: string
        doc: The server's, in numeric IPv4 or IPv6. Required.
        checks: {max-len: address-len}
      - name: pad
        type: pad
      - name: port
        type: u16
        doc: In host order; by default 4420 for nvme and 4421 for mem.
      - name: source
        type: string
        doc: The local address. If it is absent, routing decides.
        checks: {max-len: address-len}
      - name: state
        type: u32
        enum: state
        doc: Of this rail.
      - name: device
        type: string
        doc: The RDMA device.
      - name: device-port
        type: u32
        doc: Its port, counted from 1.
      - name: numa-node
        type: s32
        doc: The device's, or -1.
      - name: soft
        type: flag
        doc: It is a software device.
      - name: mtu
        type: u32
        doc: Of the path, in bytes.
      - name: gid-index
        type: u32
        doc: Of the source GID.
      - name: ana-state
        type: u32
        doc: As in NVMe; absent without ANA.
      - name: queues
        type: u32
        doc: How many are in use.
      - name: counters
        type: binary
        struct: krio-counters
        doc: Of this rail.
      - name: message
        type: string
        doc: Its latest fault.
      - name: server-mtu
        type: u32
        doc: Of the server's port, in bytes. Only a mem server says.
  - name: stats
    name-prefix: krio-a-stats-
    attributes:
      - name: ios
        type: u64
        doc: How many succeeded. Only these are timed.
      - name: pad
        type: pad
      - name: bytes
        type: u64
        doc: That they moved.
      - name: errors
        type: u64
        doc: How many failed.
      - name: min-cycles
        type: u64
        doc: The lowest latency.
      - name: max-cycles
        type: u64
        doc: The highest latency.
      - name: stage-cycles
        type: binary
        sub-type: u64
        doc: |
          The sums of queue, prepare, post, remote and deliver. Each is a signed
          128-bit number, as its low half and then its high half.
      - name: wake-cycles
        type: binary
        sub-type: u64
        doc: One such sum, of the part of remote that followed the interrupt.
      - name: first-bucket
        type: u32
        doc: The index of the first count in buckets.
      - name: buckets
        type: binary
        sub-type: u64
        doc: |
          The histogram of latencies. With s = max(i / 64 - 1, 0), bucket i
          starts at (i - 64 * s) << s cycles.

operations:
  list:
    - name: module-get
      doc: Describe the module, with the pins of all connections.
      attribute-set: krio
      do:
        reply:
          attributes: [abi, version, built-against, clock-hz, regions, pinned-bytes]
    - name: connect
      doc: |
        Connect, and create /dev/krio/NAME. If the attempt fails, a reply with
        only name and message precedes the error. ENODEV means that the route
        to the server has no RDMA device.
      attribute-set: krio
      flags: [admin-perm]
      do:
        request:
          attributes:
            - name
            - protocol
            - rail
            - subsys-nqn
            - nsid
            - host-nqn
            - host-id
            - writable
            - owner-fd
            - tos
            - queues
            - queue-depth
            - keep-alive-ms
            - io-timeout-ms
            - fail-after-ms
            - spread
        reply: &connection
          attributes:
            - name
            - protocol
            - state
            - rail
            - subsys-nqn
            - nsid
            - host-nqn
            - writable
            - temporary
            - tos
            - queues
            - queue-depth
            - keep-alive-ms
            - io-timeout-ms
            - fail-after-ms
            - spread
            - size
            - block-size
            - max-transfer
            - model
            - serial
            - firmware
            - uuid
            - reconnects
            - regions
            - pinned-bytes
            - message
    - name: disconnect
      doc: End a connection, and wait for that. Its open files then get ENODEV.
      attribute-set: krio
      flags: [admin-perm]
      do:
        request: &by-name
          attributes: [name]
    - name: conn-get
      doc: Describe one connection, or all.
      attribute-set: krio
      do:
        request: *by-name
        reply: *connection
      dump:
        reply: *connection
    - name: stats-get
      doc: Get a connection's statistics since it was made or last reset.
      attribute-set: krio
      do:
        request: *by-name
        reply:
          attributes: [name, clock-hz, read, write, counters, reconnects, rail]
    - name: stats-reset
      doc: Set a connection's statistics to zero.
      attribute-set: krio
      flags: [admin-perm]
      do:
        request: *by-name
    - name: run-get
      doc: |
        Get the results of one thread of a run, or EBUSY until it has finished.
        The error attributes are present only if it failed.
      attribute-set: krio
      flags: [admin-perm]
      do:
        request:
          attributes: [run-id, thread]
        reply:
          attributes:
            - cpu
            - cpu-ns
            - start-cycles
            - end-cycles
            - read
            - write
            - counters
            - errno
            - error-offset
            - error-status
    - name: event
      doc: |
        A connection or one of its rails changed state. The rail, if there is
        one, has only its address, port and state.
      attribute-set: krio
      event:
        attributes: [name, state, message, rail]
      mcgrp: events

mcast-groups:
  list:
    - name: events
