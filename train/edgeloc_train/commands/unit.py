"""``--unit``, which names the unit of a survey's x and y."""

import click

from edgeloc_train.unit import checked_unit

unit_option = click.option(
    "--unit",
    type=checked_unit,
    metavar="NAME",
    help="The unit of x and y, such as m. It is shown with every length, and converts nothing.",
)
