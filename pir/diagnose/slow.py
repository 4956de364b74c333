"""Shares a run's critical path out among its causes, and picks the one that costs most."""

from collections import Counter

from pir.diagnose import dram
from pir.diagnose.circuits import Circuit, find_circuits
from pir.diagnose.finding import Finding
from pir.diagnose.loops import Pace
from pir.diagnose.measured import Measured, Wait
from pir.diagnose.network import explain_network
from pir.diagnose.recurrence import explain_circuit, explain_interval
from pir.diagnose.retiming import explain_retiming
from pir.diagnose.stages import Stage, Stages
from pir.diagnose.workshop import Workshop
from pir.graph.program.nodes import Loc

# As parts of the run.
_WORTH_NAMING = 0.2  # a cause that costs less leaves the run `balanced`
_NETWORK_ALONE = 0.17  # the ideal network is 1.2 times as fast
_NETWORK_IN_A_CYCLE = 0.3  # routes lengthen every cycle a little, which is not their fault


class Causes:
    """Each cycle of the critical path goes to one finding, or else to the line that spent it."""

    def __init__(self, run: Measured, paces: list[Pace]) -> None:
        self.run = run
        self.paces = paces
        self.path = {
            Wait(run.actors[step["module"]], step["kind"], step["on"]): step["cycles"]
            for step in run.state["critical_path"]
            if step["module"] in run.actors
        }
        self.left = Counter(self.path)  # what no finding has taken
        self.findings: list[Finding] = []
        self.circuits = find_circuits(run, self.path)
        self._add_intervals()
        dram_waits = [wait for wait in self.path if dram.spent_on_dram(wait)]
        work = {wait: cycles for wait, cycles in self.left.items() if wait not in dram_waits}
        self.stages = Stages(run, work)
        slowed = [circuit for circuit in self.circuits if not self._add_circuit(circuit)]
        self._add_dram(dram_waits, slowed)

    def _take(self, waits: list[Wait]) -> int:
        return sum(self.left.pop(wait, 0) for wait in waits)

    def _add_intervals(self) -> None:
        by_loc: dict[Loc, Finding] = {}
        for wait in self.path:
            if wait.kind == "carry" and wait.actor.loops:
                finding = explain_interval(self.run, wait.actor)
                finding = by_loc.setdefault(finding.locs[0], finding)
                finding.cycles += self._take([wait, Wait(wait.actor, "active")])
                finding.gain = finding.cycles
        self.findings += by_loc.values()

    def _stages_of(self, circuit: Circuit) -> list[Stage]:
        return list(filter(None, dict.fromkeys(map(self.stages.of, circuit.actors))))

    def _cost(self, circuit: Circuit) -> tuple[float, float]:
        """The time that the path spends going round, and the part that overlap would save."""
        stages = self._stages_of(circuit)
        in_dram = sum(self.path.get(Wait(actor, "dram"), 0) for actor in set(circuit.actors))
        total = circuit.latency + in_dram + sum(stage.critical for stage in stages)
        lost = max(0, total - max((stage.busy for stage in stages), default=0))
        # Within one loop, the work is no rival explanation: the cycle is what paces it.
        paces_one_loop = len(stages) == 1 and lost >= _WORTH_NAMING * total
        return total, total if paces_one_loop else lost

    def _add_circuit(self, circuit: Circuit) -> bool:
        """False for one that is long only because it passes through DRAM."""
        run = self.run
        in_dram = [Wait(actor, "dram") for actor in circuit.actors]
        latency = sum(self.path.get(wait, 0) for wait in in_dram)
        if latency > 0.6 * circuit.latency and not self._is_own_fault(circuit):
            return False
        total, gain = self._cost(circuit)
        if circuit.kind in ("fork", "round trip", "buffers"):
            busy = max((stage.busy for stage in self._stages_of(circuit)), default=1)
            finding = explain_retiming(run, circuit, total / max(1, busy))
        else:
            finding = explain_circuit(run, circuit, self.paces)
        finding.cycles = self._take(circuit.waits + in_dram)
        finding.gain = gain
        self.findings.append(finding)
        return True

    def _is_own_fault(self, circuit: Circuit) -> bool:
        """Whether a cycle through DRAM has a cause that says more than DRAM's latency does."""
        run = self.run
        if dram.load(run) >= dram.SATURATED:
            return False
        if circuit.kind == "memory" and circuit.closing.link is not None:
            memory = run.memory(run.links[circuit.closing.link].memory)
            return memory is not None and memory.space == "dram"
        by_user = any(wait.for_room and run.fifo(wait.on) for wait in circuit.waits)
        return circuit.kind == "fork" and (by_user or not run.blueprint.ran("Retime"))

    def _add_dram(self, waits: list[Wait], circuits: list[Circuit]) -> None:
        run = self.run
        saturated = dram.load(run) >= dram.SATURATED
        if not waits:
            return
        longest = max(circuits, key=lambda circuit: circuit.latency, default=None)
        finding = dram.explain_dram(run, self.path, longest)
        inside = {Wait(actor, "dram") for circuit in circuits for actor in circuit.actors}
        alone = self._take([wait for wait in waits if wait not in inside])
        finding.cycles = alone + self._take([*waits, *(w for c in circuits for w in c.waits)])
        in_circuits = min(finding.cycles - alone, sum(self._cost(c)[1] for c in circuits))
        finding.gain *= alone + in_circuits
        if saturated and finding.cycles >= _WORTH_NAMING / 2 * run.cycles:
            finding.gain = run.cycles
        self.findings.append(finding)

    def verdict(self, workshop: Workshop) -> Finding:
        run, work = self.run, self.stages.explain()
        best = max([work, *self.findings], key=lambda finding: finding.gain)
        if best is work or best.gain < _WORTH_NAMING * run.cycles:
            best = self._at_full_bandwidth(work) or work
        network = explain_network(run, self.path, workshop.options)
        in_cycle = best.verdict in ("recurrence", "dram-bound")
        least = run.cycles * (_NETWORK_IN_A_CYCLE if in_cycle else _NETWORK_ALONE)
        if network is None or network.gain < 0.8 * least:
            return best
        ideal = workshop.ideal_cycles() if run.state["status"] == "done" else None
        saved = network.gain if ideal is None else run.cycles - ideal
        if saved < least:
            return best
        about = "about " * (ideal is None)
        network.summary.insert(
            0,
            f"Routed links limit the run: on the ideal network it takes {about}"
            f"{run.cycles - saved:,.0f} cycles, not {run.cycles:,}.",
        )
        return network

    def _at_full_bandwidth(self, work: Finding) -> Finding | None:
        """A stage that keeps pace with DRAM never waits for it, yet could not be any faster."""
        run, saturated = self.run, dram.load(self.run) >= dram.SATURATED
        for stream in dram.streams(run):
            stage = self.stages.of(stream)
            if stage and stage.loc in work.locs and (saturated or dram.is_flat_out(run, stream)):
                finding = dram.explain_dram(run, self.path, None)
                finding.cycles = self._take(
                    [w for w in self.path if self.stages.of(w.actor) is stage]
                )
                self.findings.append(finding)
                return finding
        return None

    def shares(self, chosen: Finding) -> dict[Loc, float]:
        """The parts of the critical path, by the line to look at for them."""
        cycles: Counter[Loc] = Counter()
        # The network's links lie on the other findings' cycles, so it takes the path afresh.
        afresh = chosen.verdict == "network"
        for finding in [] if afresh else self.findings:
            cycles[finding.locs[0]] += round(finding.cycles)
        for wait, spent in (self.path if afresh else self.left).items():
            stage = self.stages.of(wait.actor) if wait.on is None and wait.kind != "dram" else None
            sender = self.run.senders[wait.on][0] if wait.on is not None else wait.actor
            cycles[stage.loc if stage else sender.loc] += spent
        return {loc: spent / self.run.cycles for loc, spent in cycles.items()}
