"""What was done to read a source, in words. It stays with the member."""

from dataclasses import dataclass, field


@dataclass
class Reading:
    name: str
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [f"{self.name}: {fact}" for fact in self.facts] + [
            f"Warning: {self.name}: {warning}" for warning in self.warnings
        ]
