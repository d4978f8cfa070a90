"""What people call the columns of a table. Each name is as ``key_of`` gives it."""

import re

LONGITUDES = ("longitude", "lon", "lng", "long", "currentlongitude")
LATITUDES = ("latitude", "lat", "currentlatitude")
ROOM_NAMES = ("room", "roomid", "roomname", "roomno", "roomnumber", "location", "label")

PLACE_COLUMNS: dict[str, tuple[str, ...]] = {
    "building": ("building", "buildingid", "buildingname", "buildingno", "buildingnumber"),
    "floor": ("floor", "floorid", "floorname", "floorno", "floornumber", "storey"),
    "room": ROOM_NAMES,
    "x": ("x", "posx", "xpos", "xcoord", "xcoordinate", "coordx", "ecoord", "easting", *LONGITUDES),
    "y": ("y", "posy", "ypos", "ycoord", "ycoordinate", "coordy", "ncoord", "northing", *LATITUDES),
}
"""The names that can stand for each role, with the least ambiguous first."""
RECEIVER = re.compile(r"((receiver|gateway)|anchor|source|node|scanner|sensor|station)(id|name|mac)?")
"""The second group holds the names that mean nothing else."""
